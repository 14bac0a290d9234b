"""Figures. No other package imports matplotlib, and importing this one changes no setting."""
