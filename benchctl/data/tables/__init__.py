"""Read CSV files, Parquet files and DataFrames. Importing these modules loads pandas."""
