"""Reading, finding, labelling, splitting and scaling data."""
