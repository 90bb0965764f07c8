"""The `sam2` engines: SAM 2.1 finds the object, and its mask is then fitted to the pixels."""
