"""Errors that a user can mend. Each message names the cause and the remedy."""


class SufficeError(Exception):
    """Bad input, or a server that refused. Commands print it as one line."""


class ImageError(SufficeError):
    """One image cannot be fetched or decoded. Batches report it and carry on."""


class TooLarge(ImageError):
    """One image is beyond the limits."""


class StoreError(SufficeError):
    """The store is damaged, or its disk is full. No input is at fault."""


class DamagedRecord(SufficeError):
    """Something that Suffice stored has been changed by another hand, and no longer fits its schema."""


class PromptError(SufficeError, ValueError):
    """A box, contour or click marks nothing in the image."""


class UnknownTool(SufficeError, ValueError):
    """A flag, a table or a stored record names a tool that is not installed."""
