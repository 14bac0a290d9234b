"""Algorithms that know nothing of the statistical problems they serve."""
