"""Forecasts of ambiguity and of the tool that will suffice, from the image alone."""
