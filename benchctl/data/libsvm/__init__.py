"""Read files in LIBSVM's format."""
