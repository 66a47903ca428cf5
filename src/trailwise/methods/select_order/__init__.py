"""The order of the Markov chain."""
