"""A folder whose parts appear only once they are whole, and which overwrites only what an export wrote."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from suffice.errors import SufficeError
from suffice.runtime.files import write_whole

RECORD = ".suffice-export"  # lists the parts that exports have written there
IMAGES = "images"  # outlast an export without them


@contextmanager
def staged(folder: Path, parts: Collection[str]) -> Iterator[Path]:
    """Yield a hidden folder in which to write those files and subfolders, and then move them into `folder`."""
    if folder.exists() and not folder.is_dir():
        raise SufficeError(f"{folder} is a file, and this export is a folder. Give -o another name.")
    ours = set((folder / RECORD).read_text().split()) if (folder / RECORD).exists() else set()
    if theirs := [folder / part for part in parts if part not in ours and (folder / part).exists()]:
        raise SufficeError(f"{theirs[0]} exists, and no export wrote it. Move it, or give -o another name.")

    is_new = not folder.exists()
    stage = (folder.parent if is_new else folder) / f".{uuid4().hex}.partial"
    stage.mkdir(parents=True)
    try:
        yield stage
        write_whole((stage if is_new else folder) / RECORD, "\n".join(sorted({*ours, *parts})).encode())
        if is_new:
            stage.rename(folder)
            return
        written = list(stage.iterdir())
        for old in list(folder.iterdir()):  # all of them first, so that two exports are never mixed
            if old.name in parts or (old.name in ours and old.name != IMAGES):
                old.rename(stage / f".old-{old.name}")
        for new in written:
            new.rename(folder / new.name)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
