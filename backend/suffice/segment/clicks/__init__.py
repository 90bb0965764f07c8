"""Corrective clicks. Each changes one connected piece of a mask around it, whoever or whatever made that mask."""

from suffice.segment.clicks.correcting import corrected, with_clicks

VERSION = 1  # raise it whenever their masks change, so that replays make theirs anew

__all__ = ["VERSION", "corrected", "with_clicks"]
