"""Findings that survive popularity and the other hypotheses, whether those multiply or take turns."""
