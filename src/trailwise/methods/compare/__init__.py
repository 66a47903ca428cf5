"""CompTrails' score and adherence, across networks."""
