"""Seeded, parallel and resumable Monte Carlo studies."""
