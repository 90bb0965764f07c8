"""Connecting a project, and writing a plan and missing masks into it."""
