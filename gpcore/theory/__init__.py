"""Predicted learning curves. Nothing here imports the simulation, which is its check."""
