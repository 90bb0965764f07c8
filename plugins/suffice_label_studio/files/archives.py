"""The core's `Archive`: a project's annotations on the server, or in its JSON export."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from xml.etree.ElementTree import Element

import ijson

from suffice.domain.submissions import AnnotatedTask, Survey
from suffice.errors import ImageError, SufficeError
from suffice_label_studio import Json
from suffice_label_studio.annotations import submissions, unread
from suffice_label_studio.annotations.answers import author, submitted
from suffice_label_studio.annotations.families import Family, families
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import classes, media
from suffice_label_studio.api.client import TASK_FIELDS, Client, selecting
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.files import json_min, pictures
from suffice_label_studio.files.pictures import Picture
from suffice_label_studio.labeling.config import LabelingConfig, parse_xml
from suffice_label_studio.results import prompts, versions

PAGE_SIZE = 100  # tasks, each with all of its masks


class ProjectArchive:
    """A project's annotations, read from the server page by page."""

    def __init__(self, remote: RemoteProject) -> None:
        self.key = remote.key
        self._remote = remote
        self._project = remote.read()
        self._config = classes.read_config(remote.store, remote.key, self._project["label_config"])
        self._configs = [self._config, *_configs_in(self._project["label_config"])[1:]]

    def survey(self) -> Survey:
        names = list(dict.fromkeys(name for config in self._configs for name in config.classes))
        return Survey(self._project["task_number"] - len(self._follow_ups), names, self._config.renamed)

    def accounts(self) -> dict[str, tuple[str, ...]]:
        return self._remote.accounts()

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        client = self._remote.client
        tasks = client.each_task(self._remote.id, TASK_FIELDS, PAGE_SIZE)
        for family in families(tasks, self._follow_ups, self._config.image_address):
            read = partial(media.read_image, client, f"tasks/{family.task['id']}")
            yield from _annotated(_pictures(_with_prelabel(family), self._configs), read)

    @cached_property
    def _follow_ups(self) -> list[Json]:
        """Fetch the follow-ups ahead: they come late in the list, and are needed when their tasks go by."""
        client = self._remote.client
        project = self._remote.id
        numbers = [task["id"] for task in client.each_task(project, "id,meta") if Link.of(task)]
        pages = (numbers[start : start + PAGE_SIZE] for start in range(0, len(numbers), PAGE_SIZE))
        return [task for page in pages for task in client.each_task(project, TASK_FIELDS, among=selecting(page))]


class FileArchive:
    """The annotations in a JSON export, read task by task, with or without the project's labeling config."""

    def __init__(self, path: Path, config: str | None, client: Client) -> None:
        self._path = path
        self._client = client
        self._configs = [] if config is None else _configs_in(config)
        self._image_tags: set[str] = set()  # that the file's regions are on
        self.key = f"label-studio-file:{path.resolve()}"
        self._accounts: dict[str, tuple[str, ...]] = {}

    def survey(self) -> Survey:
        return self._survey

    @cached_property
    def _survey(self) -> Survey:
        """Count the tasks and list the classes. This reads the whole file, so a fault shows before any work is done."""
        count = 0
        names = {name for config in self._configs for name in config.classes}
        for task in self._tasks():
            count += 1
            for annotation in map(unread.well_formed, _with_prelabel(Family(task)).annotations):
                regions = list(filter(unread.is_region, annotation["result"]))
                names.update(_exported_classes(regions, self._configs))
                self._image_tags.update(str(region.get("to_name")) for region in regions)
                if person := author(annotation):
                    account = annotation["completed_by"]
                    login = account.get("email") if isinstance(account, dict) else None
                    self._accounts[person] = (login or person,)
            if task.get("project"):  # so that its next export, under another name, is numbered alike
                self.key = f"label-studio-file:{task['project']}"
        return Survey(count - len(self._follow_ups), list(map(str, names)))

    def accounts(self) -> dict[str, tuple[str, ...]]:
        self.survey()
        return self._accounts

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        self.survey()
        image_of = self._configs[0].image_address if self._configs else pictures.likely_address
        for family in map(_with_prelabel, families(self._tasks(), self._follow_ups, image_of)):
            shown = (
                _pictures(family, self._configs)
                if self._configs
                else pictures.guessed_pictures(family, self._image_tags)
            )
            yield from _annotated(shown, partial(self._read, family.task["id"]))

    @cached_property
    def _follow_ups(self) -> list[Json]:
        return [task for task in self._tasks() if Link.of(task)]

    def _tasks(self) -> Iterator[Json]:
        number, has_tasks = 0, False
        with self._path.open("rb") as file:
            if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                file.seek(0)
            try:
                entries = json_min.expanded(ijson.items(file, "item", use_float=True), self._configs)
                for number, entry in enumerate(entries, start=1):
                    has_tasks |= isinstance(entry, dict) and isinstance(entry.get("data"), dict)
                    yield _as_task(entry, number)
            except (ijson.JSONError, UnicodeDecodeError) as error:
                cause = str(error).strip().splitlines()[0]
                raise SufficeError(f"{self._path} is not UTF-8 JSON after task {number}: {cause}") from error
        if not has_tasks:
            raise SufficeError(f"{self._path} is not a Label Studio JSON export, which is a list of tasks.")

    def _read(self, task: object, address: str) -> bytes:
        if address and not self._client.url and not address.lower().startswith(("http://", "https://", "data:")):
            raise ImageError("needs its image; give the folder with --images, or set LABEL_STUDIO_URL")
        return media.read_image(self._client, f"tasks/{task}", address)


def annotated_on_server(family: Family, config: LabelingConfig, client: Client) -> AnnotatedTask | None:
    """Return the answers to a task whose image the server can supply, or None if it has none."""
    read = partial(media.read_image, client, f"tasks/{family.task['id']}")
    family = _with_prelabel(family)
    if not family.annotations:
        return None
    tags = {result.get("to_name") for each in family.annotations for result in each.get("result") or []}
    others = [LabelingConfig(Element("Image", name=tag), ()) for tag in tags - {config.image.get("name"), None}]
    return next(_annotated(_pictures(family, [config, *others])[:1], read))


def _configs_in(text: str) -> list[LabelingConfig]:
    return LabelingConfig.of_each_image(parse_xml(text))


def _pictures(family: Family, configs: Sequence[LabelingConfig]) -> list[Picture]:
    return pictures.pictures_of(family, [(config, config.image_addresses(family.task["data"])) for config in configs])


def _annotated(shown: Sequence[Picture], read: Callable[[str], bytes]) -> Iterator[AnnotatedTask | None]:
    """Yield the answers for each picture of one task, or None once if it has none. Later pictures get a number."""
    if not (shown and shown[0].family.annotations):
        yield None
        return
    for number, picture in enumerate(shown, start=1):
        family, task = picture.family, picture.family.task
        name = str(task["id"]) if number == 1 else f"{task['id']}-{number}"
        yield AnnotatedTask(
            name,
            media.file_names(name, picture.address, task["data"].get(media.FILE) if len(shown) == 1 else None),
            submissions.image_size(family.annotations),
            partial(read, picture.address),
            partial(submissions.submissions, family, picture.config),
            {str(follow_up["id"]): bool(submitted(follow_up)) for follow_up, _ in family.follow_ups},
            next(iter(picture.config.mask_labels), None),
            has_one_look=len(family.annotations) == 1,
        )


def _as_task(entry: object, number: int) -> Json:
    """Return an entry of a file as a task whose annotations are well formed. What is no task has a damaged one."""
    if not (isinstance(entry, dict) and isinstance(entry.get("data"), dict)):
        return {"id": number, "data": {}, "annotations": [unread.well_formed(None)]}
    annotations = entry.get("annotations") or []
    listed = annotations if isinstance(annotations, list) else [None]
    return {"id": number} | entry | {"annotations": list(map(unread.well_formed, listed))}


def _with_prelabel(family: Family) -> Family:
    """Let the pre-label of an unanswered task stand as its annotation, if no mask of it is doubtful."""
    stored = {"predictions": [entry for entry in versions.predictions(family.task) if isinstance(entry, dict)]}
    prelabel = versions.prelabel(stored)
    if family.annotations or not (prelabel and versions.came_settled(family.task)):
        return family
    return Family(family.task | {"annotations": [prelabel]})


def _exported_classes(regions: list[Json], configs: Sequence[LabelingConfig]) -> Iterator[str]:
    """Yield the class of each outline, and of each box that can get a mask."""
    for result in regions:
        if result.get("type") in prompts.SHAPES and not prompts.is_only_a_class(result):
            with suppress(*unread.DAMAGE):  # which is reported with its task
                labels = prompts.labels(result, regions)[:1]
                is_box = result["type"] in prompts.BOXES
                if not (is_box and configs) or any(config.can_mask(labels) for config in configs):
                    yield from map(str, labels)
