"""Reading the SOURCE of `suffice prelabel` as new tasks, whose pictures the server will be able to show."""

import logging
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from suffice.domain.prelabels import NewTask
from suffice.errors import SufficeError
from suffice.prelabel import detections
from suffice.runtime.files import is_within, read_json
from suffice.servers.protocol import Importer
from suffice.sources import coco, folder, urls

log = logging.getLogger(__name__)

MOST_COPIED = 500_000_000  # bytes of pictures inside tasks, which the server keeps in its database


def read(path: Path, importer: Importer, images: Path | None, url_prefix: str | None) -> list[NewTask]:
    """Return the tasks that a source lists, and refuse any that the importer cannot take.

    `images` is the folder of the files that a COCO or tasks file names. `url_prefix` is where the server finds local
    files; without it, each task will hold a copy.
    """
    if url_prefix is not None and not urls.is_url(url_prefix):
        raise SufficeError("--url-prefix is an address, such as https://host/images/ or /data/local-files/?d=images/.")
    new_tasks, classes = _read_source(path, importer, images)
    if not new_tasks:
        raise SufficeError(f"{path} lists no images.")
    files = [new.file for new in new_tasks if new.file]
    if url_prefix:
        new_tasks = [_served(new, url_prefix) if new.file else new for new in new_tasks]
    elif sum(file.stat().st_size for file in files if file.is_file()) > MOST_COPIED:
        raise SufficeError(
            f"The images take over {MOST_COPIED // 10**6} MB, too much to copy into the tasks. "
            "Say where the server finds them, with --url-prefix."
        )
    if tiffs := sum(new.task.image.lower().endswith((".tif", ".tiff")) for new in new_tasks):
        log.warning("Most browsers show no TIFF, and %d of the images are. Convert them for the annotators.", tiffs)
    importer.prepare(new_tasks, classes)
    return new_tasks


def _read_source(path: Path, importer: Importer, images: Path | None) -> tuple[list[NewTask], list[str]]:
    """Return the source's tasks and its classes, whichever kind of source it is."""
    if not path.exists():
        raise SufficeError(f"{path} does not exist. Give a folder, a list of URLs, a tasks file or a COCO file.")
    if path.is_dir() or path.suffix.lower() in folder.SUFFIXES:
        return [NewTask(replace(task, image=""), Path(task.image)) for task in folder.folder_tasks(path)], []
    if path.suffix.lower() == ".txt" or urls.is_list(path):
        return list(map(NewTask, urls.url_tasks(path))), []
    if path.suffix.lower() == ".json" and isinstance(content := read_json(path), dict) and "images" in content:
        found = coco.parse(content, path)
        return detections.new_tasks(found, path, images), detections.classes(found)
    return [_located(new, images or path.parent) for new in importer.items(path)], []


def _located(new: NewTask, root: Path) -> NewTask:
    """Return the task with its image as a local file, if its address is a path within `root`."""
    address = new.task.image
    if urls.is_url(address):
        return new
    if not is_within(root / address, root):
        raise SufficeError(f"The image {address!r} lies outside {root}. Give a folder that holds it with --images.")
    return replace(new, task=replace(new.task, image=""), file=root / address)


def _served(new: NewTask, prefix: str) -> NewTask:
    """Return the task with the address at which the server finds its local file.

    Cloud storage takes a key as it is, and anything else takes it percent-encoded.
    """
    is_storage = "://" in prefix and not prefix.lower().startswith("http")
    name = new.task.name if is_storage else quote(new.task.name, errors="surrogateescape")
    if not prefix.endswith(("/", "=")):
        prefix += "/"
    return replace(new, task=replace(new.task, image=prefix + name))
