"""The c-transform: the best move of each labeled row."""
