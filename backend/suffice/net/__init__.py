"""Fetching from the network safely, and the password that guards the backend."""
