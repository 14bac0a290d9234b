"""Semi-supervised DRO: labeled rows move onto the rows of X."""
