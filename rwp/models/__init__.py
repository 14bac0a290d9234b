"""Models that generate data with known coefficients, for the limit laws and the studies."""
