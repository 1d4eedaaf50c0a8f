"""Answers for practitioners, built on the theory and the simulation."""
