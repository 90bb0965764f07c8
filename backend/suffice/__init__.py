"""Suffice: the best image masks that an annotation budget can buy.

The names below are the whole Python API. Every submodule is private.
"""

from suffice.errors import SufficeError
from suffice.images import load_image
from suffice.segment import load_engine
from suffice.shapes import Box, Click, Contour

__all__ = ["Box", "Click", "Contour", "SufficeError", "load_engine", "load_image"]
