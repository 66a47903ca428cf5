"""Hypotheses that take turns: the likeliest share of each, without and with popularity."""
