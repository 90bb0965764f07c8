"""Data sets, and scores on them."""
