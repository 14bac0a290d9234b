"""Held-out errors of several models on the same folds."""
