"""Which transitions and exits differ between networks?"""
