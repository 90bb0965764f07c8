"""The records and rules of annotation, which the core and every plugin share. Nothing here does I/O."""
