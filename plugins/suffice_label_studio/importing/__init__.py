"""Pre-labeled tasks, into a file or a project."""
