"""CVAT's labels, shapes, tags and frames, read and written."""
