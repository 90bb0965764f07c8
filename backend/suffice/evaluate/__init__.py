"""Scoring Suffice's masks, forecasts and plans on labelled images, beside the papers' methods."""
