"""Models scored on steps that they were not fitted to."""
