"""The box network, which redraws an engine's first reading of a box as people would outline the object."""
