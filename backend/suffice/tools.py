"""The tools with which annotators draw."""

from typing import Literal

Tool = Literal["box", "contour", "polygon"]


TOOLS: tuple[Tool, ...] = ("box", "contour", "polygon")  # quickest first
