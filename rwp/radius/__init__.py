"""Choosing the radius δ* from the law of the profile."""
