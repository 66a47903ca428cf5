"""HypTrails: the evidence for each hypothesis."""
