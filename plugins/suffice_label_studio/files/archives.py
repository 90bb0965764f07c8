"""The core's `Archive`: a project's annotations on the server, or in its JSON export."""

import codecs
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from xml.etree.ElementTree import Element

import ijson

from suffice.domain.submissions import AnnotatedTask, Survey
from suffice.errors import ImageError, SufficeError
from suffice.sources.folder import SUFFIXES
from suffice.sources.urls import is_url
from suffice_label_studio import Json
from suffice_label_studio.annotations import submissions
from suffice_label_studio.annotations.answers import author, submitted
from suffice_label_studio.annotations.families import Family, families
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import classes, media
from suffice_label_studio.api.client import TASK_FIELDS, Client, selecting
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.files.task_files import USUAL_FIELDS
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import prompts, versions

PAGE_SIZE = 100  # tasks, each with all of its masks


class ProjectArchive:
    """A project's annotations, read from the server page by page."""

    def __init__(self, remote: RemoteProject) -> None:
        self.key = remote.key
        self._remote = remote
        self._project = remote.read()
        self._config = classes.read_config(remote.store, remote.key, self._project["label_config"])

    def survey(self) -> Survey:
        return Survey(self._project["task_number"] - len(self._follow_ups), self._config.classes, self._config.renamed)

    def accounts(self) -> dict[str, tuple[str, ...]]:
        return self._remote.accounts()

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        client = self._remote.client
        tasks = client.each_task(self._remote.id, TASK_FIELDS, PAGE_SIZE)
        for family in families(tasks, self._follow_ups, self._config.image_address):
            yield annotated_on_server(family, self._config, client)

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
        self._config = None if config is None else LabelingConfig.parse(config)
        self.key = f"label-studio-file:{path.resolve()}"
        self._accounts: dict[str, tuple[str, ...]] = {}

    def survey(self) -> Survey:
        return self._survey

    @cached_property
    def _survey(self) -> Survey:
        """Count the tasks and list the classes. This reads the whole file, so a fault shows before any work is done."""
        count = 0
        names = set(self._config.classes if self._config else ())
        for count, task in enumerate(self._tasks(), start=1):
            try:
                annotations = _with_prelabel(Family(task)).annotations
                for annotation in annotations:
                    names.update(_exported_classes(annotation.get("result") or [], self._config))
                    if person := author(annotation):
                        account = annotation["completed_by"]
                        login = account.get("email") if isinstance(account, dict) else None
                        self._accounts[person] = (login or person,)
                submissions.image_size(annotations)
            except (AttributeError, KeyError, TypeError) as error:
                raise SufficeError(f"{self._path}: task {count} has annotations that cannot be read.") from error
            if task.get("project"):  # so that its next export, under another name, is numbered alike
                self.key = f"label-studio-file:{task['project']}"
        return Survey(count - len(self._follow_ups), list(map(str, names)))

    def accounts(self) -> dict[str, tuple[str, ...]]:
        self.survey()
        return self._accounts

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        image_of = self._config.image_address if self._config else _likely_address
        for family in map(_with_prelabel, families(self._tasks(), self._follow_ups, image_of)):
            config = self._config or _likely_config(family)
            read = partial(self._read, family.task["id"])
            yield _annotated(family, config, image_of(family.task["data"]), read)

    @cached_property
    def _follow_ups(self) -> list[Json]:
        return [task for task in self._tasks() if Link.of(task)]

    def _tasks(self) -> Iterator[Json]:
        number = 0
        with self._path.open("rb") as file:
            if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
                file.seek(0)
            try:
                for number, task in enumerate(ijson.items(file, "item", use_float=True), start=1):
                    if not (isinstance(task, dict) and isinstance(task.get("data"), dict)):
                        raise SufficeError(f"{self._path}: task {number} has no data. Export as JSON, not JSON-MIN.")
                    yield {"id": number} | task
            except (ijson.JSONError, UnicodeDecodeError) as error:
                cause = str(error).strip().splitlines()[0]
                raise SufficeError(f"{self._path} is not UTF-8 JSON after task {number}: {cause}") from error
        if not number:
            raise SufficeError(f"{self._path} is not a Label Studio JSON export, which is a list of tasks.")

    def _read(self, task: object, address: str) -> bytes:
        if address and not self._client.url and not address.lower().startswith(("http://", "https://", "data:")):
            raise ImageError("needs its image; give the folder with --images, or set LABEL_STUDIO_URL")
        return media.read_image(self._client, f"tasks/{task}", address)


def annotated_on_server(family: Family, config: LabelingConfig, client: Client) -> AnnotatedTask | None:
    """Return the answers to a task whose image the server can supply, or None if it has none."""
    read = partial(media.read_image, client, f"tasks/{family.task['id']}")
    return _annotated(_with_prelabel(family), config, config.image_address(family.task["data"]), read)


def _annotated(
    family: Family, config: LabelingConfig, address: str, read: Callable[[str], bytes]
) -> AnnotatedTask | None:
    if not family.annotations:
        return None
    task = family.task
    return AnnotatedTask(
        str(task["id"]),
        media.file_names(task["id"], address, task["data"].get(media.FILE)),
        submissions.image_size(family.annotations),
        partial(read, address),
        partial(submissions.submissions, family, config),
        {str(follow_up["id"]): bool(submitted(follow_up)) for follow_up, _ in family.follow_ups},
        next(iter(config.mask_labels), None),
        has_one_look=len(family.annotations) == 1,
    )


def _with_prelabel(family: Family) -> Family:
    """Let the pre-label of an unanswered task stand as its annotation, if no mask of it is doubtful."""
    stored = {"predictions": [entry for entry in versions.predictions(family.task) if isinstance(entry, dict)]}
    prelabel = versions.prelabel(stored)
    if family.annotations or not (prelabel and versions.came_settled(family.task)):
        return family
    return Family(family.task | {"annotations": [prelabel]})


def _exported_classes(results: list[Json], config: LabelingConfig | None) -> Iterator[str]:
    """Yield the class of each outline, and of each box that can get a mask."""
    for result in results:
        if result.get("type") in prompts.SHAPES:
            labels = prompts.labels(result, results)[:1]
            if config is None or result["type"] not in prompts.BOXES or config.can_mask(labels):
                yield from labels


def _likely_address(data: Json) -> str:
    """Guess the image's address in a task's data, where no labeling config names the field."""
    texts = {name: value.strip() for name, value in data.items() if isinstance(value, str)}
    usual = [texts[name] for name in USUAL_FIELDS if name in texts]
    files = [text for text in texts.values() if Path(text).suffix.lower() in SUFFIXES]
    return next(iter([*usual, *filter(is_url, files), *filter(is_url, texts.values()), *files]), "")


def _likely_config(family: Family) -> LabelingConfig:
    """Return as much of a config as the results tell: the image's tag, and points whose tag is called a contour."""
    results = [result for annotation in family.annotations for result in annotation.get("result") or []]
    regions = [result for result in results if result.get("type") in (*prompts.SHAPES, *prompts.POINTS)]
    image = regions[0].get("to_name") if regions else None
    rings = {region.get("from_name", "") for region in regions if region["type"] in prompts.POINTS}
    controls = (Element("KeyPoint", name=name, smart="true") for name in sorted(rings) if "contour" in name.lower())
    return LabelingConfig(Element("Image", {"name": image} if image else {}), tuple(controls))
