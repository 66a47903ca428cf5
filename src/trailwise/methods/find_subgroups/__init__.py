"""SubTrails: conditions on step columns, the quality of the subgroups they make, and its permutation test."""
