"""A folder of images, or one image, as a source of tasks."""

from pathlib import Path

from suffice.domain.tasks import Task
from suffice.errors import SufficeError
from suffice.imaging.images import read_file

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"}


def image_files(folder: Path) -> list[Path]:
    """Return every image at any depth, in a fixed order. Hidden files and folders are passed over."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def folder_tasks(path: Path) -> list[Task]:
    """Return a task for each image in a folder, named by its relative path, or the one task of an image file."""
    root, files = (path, image_files(path)) if path.is_dir() else (path.parent, [path])
    if not files:
        raise SufficeError(f"{path} holds no images ({', '.join(sorted(SUFFIXES))}).")
    names = [file.relative_to(root).as_posix() for file in files]
    return [Task(name, name, str(file)) for name, file in zip(names, files, strict=True)]


def read_image(task: Task) -> bytes:
    return read_file(Path(task.image))
