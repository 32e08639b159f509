"""The catalogue holds the data sets that are known by name: bundled, downloaded or generated."""
