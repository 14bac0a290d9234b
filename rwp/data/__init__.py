"""Checked rows and labels, their units, and what nearest neighbours say of them."""
