"""`analyze`: a first look, with hypotheses that are proposed from the data."""
