"""Supervised DRO: labeled rows move anywhere in R^d."""
