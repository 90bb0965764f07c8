"""The backend: a Flask app to which each server plugin adds its routes."""
