"""Read and write the result folder on disk."""
