"""Tuning a model to data by maximising its evidence."""
