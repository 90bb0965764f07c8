"""Exports that are read, and pre-labeled tasks that are written to a file or pushed to a project."""
