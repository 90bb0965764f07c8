"""Connecting and checking a project, and writing plans, masks and new images into it."""
