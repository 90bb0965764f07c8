"""The `sam2` engine: SAM 2.1 tiny proposes, and a graph cut fits its proposal to the pixels."""
