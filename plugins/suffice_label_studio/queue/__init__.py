"""Writing a plan, its follow-ups and missing masks into a project."""
