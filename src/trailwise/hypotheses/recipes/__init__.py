"""The built-in recipes, by what they read."""
