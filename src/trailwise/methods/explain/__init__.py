"""The shares of a mixture of hypotheses."""
