"""Take a finished run to a model in service: refit, evaluate, threshold, explain and export."""
