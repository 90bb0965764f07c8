"""Reading the SOURCE of `suffice prelabel` as new tasks, whose pictures the server will be able to show."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from suffice.domain.prelabels import NewTask
from suffice.errors import ImageError, SufficeError
from suffice.prelabel import detections
from suffice.servers.protocol import Importer, Project
from suffice.sources import folder, labelled, urls
from suffice.sources.finder import ImageFinder
from suffice.sources.names import NameIndex, file_names
from suffice.sources.unread import Unread

log = logging.getLogger(__name__)

MOST_COPIED = 500_000_000  # bytes of pictures inside tasks, which the server keeps in its database


@dataclass(frozen=True)
class Listing:
    """The images that a source lists, each with its file if that is on this machine."""

    tasks: list[NewTask]
    data_set: labelled.LabelledImages | None = None  # if the source is one

    @property
    def classes(self) -> list[str]:
        return self.data_set.content.classes if self.data_set else []


def read(path: Path, importer: Importer, images: Path | None, keeps_masks: bool = False) -> Listing:
    """Read any kind of source. `images` is the folder of the files that it names."""
    if not path.exists():
        raise SufficeError(f"{path} does not exist. Give a folder, a list of URLs, a tasks file or a data set.")
    if data_set := labelled.read(path, images):
        named, finder = detections.new_tasks(data_set.content, path, keeps_masks), data_set.finder
    elif keeps_masks:
        raise SufficeError(f"--keep-masks is for a COCO, YOLO or VOC data set, and {path} is none.")
    elif path.is_dir() or path.suffix.lower() in folder.SUFFIXES:
        return Listing([NewTask(replace(task, image=""), Path(task.image)) for task in folder.folder_tasks(path)])
    else:
        is_list = path.suffix.lower() == ".txt" or urls.is_list(path)
        named = list(map(NewTask, urls.url_tasks(path))) if is_list else importer.items(path)
        finder = ImageFinder(images or path.parent)
    if not named:
        raise SufficeError(f"{path} lists no images.")
    return Listing([_located(new, finder, is_asked=images is not None) for new in named], data_set)


def in_project(new_tasks: Sequence[NewTask], project: Project) -> list[NewTask]:
    """Return those whose image an unanswered task of the project shows, each for that task. Report the others."""
    tasks = project.tasks()
    by_name = NameIndex((name, task) for task in tasks for name in task.files)
    by_address = {task.image: [task] for task in tasks if urls.is_url(task.image)}
    matched: dict[str, NewTask] = {}
    passed_over = Unread()
    for new in new_tasks:
        found = by_address.get(new.task.image) or by_name.best(new.names)
        if not found:
            passed_over.add(new.task.name, "the project has no image of that name")
        elif len(found) > 1 or (task := found[0]).id in matched:
            passed_over.add(new.task.name, "several images have that name")
        elif task.answered:
            passed_over.add(new.task.name, "its task has an answer")
        else:  # a picture that is not on this machine comes from the server
            matched[task.id] = replace(new, task=replace(new.task, image=task.image), fault="", existing=task.id)
    passed_over.report(project.title, is_anything_read=bool(matched))
    return list(matched.values())


def for_server(new_tasks: list[NewTask], url_prefix: str | None) -> list[NewTask]:
    """Return the tasks with the addresses at which the server finds local files. Without a prefix, they hold copies."""
    if url_prefix is not None and not urls.is_url(url_prefix):
        raise SufficeError("--url-prefix is an address, such as https://host/images/ or /data/local-files/?d=images/.")
    files = [new.file for new in new_tasks if new.file and not new.task.image]
    if url_prefix:
        new_tasks = [_served(new, url_prefix) if new.file else new for new in new_tasks]
    elif sum(file.stat().st_size for file in files if file.is_file()) > MOST_COPIED:
        raise SufficeError(
            f"The images take over {MOST_COPIED // 10**6} MB, too much to copy into the tasks. "
            "Say where the server finds them, with --url-prefix."
        )
    if tiffs := sum(new.task.image.lower().endswith((".tif", ".tiff")) for new in new_tasks):
        log.warning("Most browsers show no TIFF, and %d of the images are. Convert them for the annotators.", tiffs)
    return new_tasks


def _located(new: NewTask, finder: ImageFinder, is_asked: bool) -> NewTask:
    """Return the task with its file, and named after it. A URL stays, and is sought on disk only if that `is_asked`."""
    address = new.task.image
    is_local = urls.is_local(address)
    names = new.task.files or file_names(address)
    try:
        found = finder.require(names) if is_local else finder.find(names) if is_asked and names else None
    except ImageError as error:
        return replace(new, task=replace(new.task, image="" if is_local else address), fault=str(error))
    if found is None:
        return new
    return replace(new, task=replace(new.task, name=found.name, image="" if is_local else address), file=found.path)


def _served(new: NewTask, prefix: str) -> NewTask:
    """Return the task with the address at which the server finds its local file.

    Cloud storage takes a key as it is, and anything else takes it percent-encoded.
    """
    is_storage = "://" in prefix and not prefix.lower().startswith("http")
    name = new.task.name if is_storage else quote(new.task.name, errors="surrogateescape")
    if not prefix.endswith(("/", "=")):
        prefix += "/"
    return replace(new, task=replace(new.task, image=prefix + name))
