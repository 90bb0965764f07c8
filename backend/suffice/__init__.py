"""Suffice: the best image masks that an annotation budget can buy.

The names below are the whole Python API. Every submodule is private.
"""

from suffice.errors import SufficeError
from suffice.imaging.images import load_image
from suffice.imaging.shapes import Box, Click, Contour
from suffice.segment import load_engine

__all__ = ["Box", "Click", "Contour", "SufficeError", "load_engine", "load_image"]
