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
from suffice_label_studio.annotations.answers import submitted
from suffice_label_studio.annotations.families import Family, families
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import classes, media
from suffice_label_studio.api.client import TASK_FIELDS, Client
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.files.task_files import USUAL_FIELDS
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import prompts, versions

PAGE_SIZE = 100  # tasks, each with all of its masks
SHAPES = (*prompts.BOXES, *prompts.OUTLINES)


class ProjectArchive:
    def __init__(self, remote: RemoteProject) -> None:
        self._remote, self.key, self._project = remote, remote.key, remote.read()
        self._config = classes.read_config(remote.store, remote.key, self._project["label_config"])

    def survey(self) -> Survey:
        return Survey(self._project["task_number"] - len(self._follow_ups), self._config.classes, self._config.renamed)

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        client = self._remote.client
        tasks = client.each_task(self._remote.id, TASK_FIELDS, PAGE_SIZE)
        for family in families(tasks, self._follow_ups, self._config.image_address):
            yield on_server(family, self._config, client)

    @cached_property
    def _follow_ups(self) -> list[Json]:
        """They come late in the list, and are needed when their tasks go by."""
        client, project = self._remote.client, self._remote.id
        numbers = [task["id"] for task in client.each_task(project, "id,meta") if Link.of(task)]
        pages = (numbers[start : start + PAGE_SIZE] for start in range(0, len(numbers), PAGE_SIZE))
        selections = ({"selectedItems": {"all": False, "included": page}} for page in pages)
        return [task for among in selections for task in client.each_task(project, TASK_FIELDS, among=among)]


class FileArchive:
    def __init__(self, path: Path, config: str | None, client: Client) -> None:
        self._path, self._client = path, client
        self._config = None if config is None else LabelingConfig.parse(config)
        self.key = f"label-studio-file:{path.resolve()}"

    def survey(self) -> Survey:
        """Reads the whole file once, so that a fault in it shows before any work is done."""
        count, names, config = 0, set(self._config.classes if self._config else ()), self._config
        for count, task in enumerate(self._tasks(), start=1):
            try:
                annotations = _with_prelabel(Family(task)).annotations
                for results in (each.get("result") or [] for each in annotations):
                    shapes = (each for each in results if each.get("type") in SHAPES)
                    labeled = ((each["type"], prompts.labels(each, results)[:1]) for each in shapes)
                    names.update(*(found for kind, found in labeled if _is_exported(kind, found, config)))
                submissions.size(annotations)
            except (AttributeError, KeyError, TypeError) as error:
                raise SufficeError(f"{self._path}: task {count} has annotations that cannot be read.") from error
            if task.get("project"):  # so that its next export, under another name, is numbered alike
                self.key = f"label-studio-file:{task['project']}"
        return Survey(count - len(self._follow_ups), list(map(str, names)))

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        image_of = self._config.image_address if self._config else _likely_address
        for family in map(_with_prelabel, families(self._tasks(), self._follow_ups, image_of)):
            config, read = self._config or _likely_config(family), partial(self._read, family.task["id"])
            yield _annotated(family, config, image_of(family.task["data"]), read)

    @cached_property
    def _follow_ups(self) -> list[Json]:
        return [task for task in self._tasks() if Link.of(task)]

    def _tasks(self) -> Iterator[Json]:
        number = 0
        with self._path.open("rb") as file:
            file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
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


def on_server(family: Family, config: LabelingConfig, client: Client) -> AnnotatedTask | None:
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
        submissions.size(family.annotations),
        partial(read, address),
        partial(submissions.submissions, family, config),
        {str(each["id"]): bool(submitted(each)) for each, _ in family.follow_ups},
        next(iter(config.mask_labels), None),
    )


def _with_prelabel(family: Family) -> Family:
    """Let the pre-label of an unanswered task stand as its annotation, if no mask of it is doubtful."""
    stored = {"predictions": [each for each in versions.predictions(family.task) if isinstance(each, dict)]}
    prelabel = versions.prelabel(stored)
    if family.annotations or not (prelabel and versions.came_settled(family.task)):
        return family
    return Family(family.task | {"annotations": [prelabel]})


def _is_exported(kind: str, labels: tuple[str, ...], config: LabelingConfig | None) -> bool:
    return config is None or kind not in prompts.BOXES or config.can_mask(labels)


def _likely_address(data: Json) -> str:
    texts = {name: value.strip() for name, value in data.items() if isinstance(value, str)}
    usual = [texts[name] for name in USUAL_FIELDS if name in texts]
    files = [text for text in texts.values() if Path(text).suffix.lower() in SUFFIXES]
    return next(iter([*usual, *filter(is_url, files), *filter(is_url, texts.values()), *files]), "")


def _likely_config(family: Family) -> LabelingConfig:
    """As much as the results themselves tell: the image's tag, and points whose tag is called a contour."""
    results = [result for each in family.annotations for result in each.get("result") or []]
    image = next((r.get("to_name") for r in results if r.get("type") in (*SHAPES, *prompts.POINTS)), None)
    rings = {r.get("from_name", "") for r in results if r.get("type") in prompts.POINTS}
    controls = (Element("KeyPoint", name=name, smart="true") for name in sorted(rings) if "contour" in name.lower())
    return LabelingConfig(Element("Image", {"name": image} if image else {}), tuple(controls))
