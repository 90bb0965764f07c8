"""A project's answers as a data set, written one image at a time."""
