"""The refusal of the jobs that Suffice does only on Label Studio."""

from suffice.errors import SufficeError


def unsupported(job: str) -> SufficeError:
    return SufficeError(f"{job} works with Label Studio, and not with CVAT. docs/cvat.md says what does.")
