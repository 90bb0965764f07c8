"""A SOURCE to pre-label, as items whose pictures the server will be able to show."""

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
    """`images` is the folder of the files that a COCO or tasks file names."""
    if url_prefix is not None and not urls.is_url(url_prefix):
        raise SufficeError("--url-prefix is an address, such as https://host/images/ or /data/local-files/?d=images/.")
    items, classes = _items(path, importer, images)
    if not items:
        raise SufficeError(f"{path} lists no images.")
    files = [item.file for item in items if item.file]
    if url_prefix:
        items = [_served(item, url_prefix) if item.file else item for item in items]
    elif sum(file.stat().st_size for file in files if file.is_file()) > MOST_COPIED:
        raise SufficeError(
            f"The images take over {MOST_COPIED // 10**6} MB, too much to copy into the tasks. "
            "Say where the server finds them, with --url-prefix."
        )
    if tiffs := sum(item.task.image.lower().endswith((".tif", ".tiff")) for item in items):
        log.warning("Most browsers show no TIFF, and %d of the images are. Convert them for the annotators.", tiffs)
    importer.prepare(items, classes)
    return items


def _items(path: Path, importer: Importer, images: Path | None) -> tuple[list[NewTask], list[str]]:
    if not path.exists():
        raise SufficeError(f"{path} does not exist. Give a folder, a list of URLs, a tasks file or a COCO file.")
    if path.is_dir() or path.suffix.lower() in folder.SUFFIXES:
        return [NewTask(replace(task, image=""), Path(task.image)) for task in folder.folder_tasks(path)], []
    if path.suffix.lower() == ".txt" or urls.is_list(path):
        return list(map(NewTask, urls.url_tasks(path))), []
    if path.suffix.lower() == ".json" and isinstance(content := read_json(path), dict) and "images" in content:
        found = coco.parse(content, path)
        return detections.items(found, path, images), detections.classes(found)
    return [_located(item, images or path.parent) for item in importer.items(path)], []


def _located(item: NewTask, root: Path) -> NewTask:
    address = item.task.image
    if urls.is_url(address):
        return item
    if not is_within(root / address, root):
        raise SufficeError(f"The image {address!r} lies outside {root}. Give a folder that holds it with --images.")
    return replace(item, task=replace(item.task, image=""), file=root / address)


def _served(item: NewTask, prefix: str) -> NewTask:
    """Cloud storage takes a key as it is, and anything else takes it percent-encoded."""
    is_storage = "://" in prefix and not prefix.lower().startswith("http")
    name = item.task.name if is_storage else quote(item.task.name, errors="surrogateescape")
    return replace(item, task=replace(item.task, image=prefix + "/" * (prefix[-1] not in "/=") + name))
