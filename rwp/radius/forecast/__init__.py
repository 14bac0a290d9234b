"""Forecasts of δ* at other numbers of labels and pool rows."""
