"""Images, masks and shapes, and the geometry that goes with them."""
