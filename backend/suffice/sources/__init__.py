"""Where images and forecasts come from, other than an annotation server's own API."""
