"""A conditional logit whose terms are hypotheses, with a popularity for each node."""
