"""Simulated learning curves. Nothing here imports the theory, which it checks."""
