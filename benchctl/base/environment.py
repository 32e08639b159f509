"""List the variables that the command and its workers start with."""

# Jobs get their threads as --jobs allows, and not from the libraries' own defaults.
ONE_THREAD = {
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")},
    "VECLIB_MAXIMUM_THREADS": "1",
}
