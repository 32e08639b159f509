"""The three families share this pipeline, which plans, looks up, runs and stores trials."""
