"""Tasks that arrive with their forecast, their rank, and masks for their boxes."""
