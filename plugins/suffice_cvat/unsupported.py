"""The refusal of the features that Suffice does only on Label Studio."""

from suffice.errors import SufficeError


def unsupported(feature: str) -> SufficeError:
    return SufficeError(f"{feature} works with Label Studio, and not with CVAT. docs/cvat.md says what does.")
