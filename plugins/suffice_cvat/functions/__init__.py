"""Masks and advice inside CVAT's editor: as Nuclio functions, and as cvat-sdk's auto-annotation functions."""
