"""Engines turn a box, a rough contour or clicks into a mask."""

from suffice.segment.engines import Engine, EngineSpec, Preparing, Segmentation, load_engine

__all__ = ["Engine", "EngineSpec", "Preparing", "Segmentation", "load_engine"]
