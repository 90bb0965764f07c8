"""From several people's answers to objects: fused within an interpretation, and never across."""
