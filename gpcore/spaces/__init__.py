"""Input spaces: each owns its inputs and its eigenfunctions."""
