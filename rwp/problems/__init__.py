"""The profile and the robust fit."""
