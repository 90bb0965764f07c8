"""Writing the files that users ask for."""

from pathlib import Path
from uuid import uuid4

from suffice.errors import SufficeError


def write_whole(path: Path, content: bytes) -> None:
    """Whatever happens midway, `path` holds either what it held before or all of `content`."""
    if path.is_dir():
        raise SufficeError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(content)
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(target)
    except OSError as error:
        raise SufficeError(f"{path} cannot be written ({error.strerror}).") from error
    finally:
        partial.unlink(missing_ok=True)
