"""Samples, losses, costs, and the search for each labeled row's best move."""
