"""The core's `Importer`: for a project, for a labeling config, or for a new config of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from suffice.domain.prelabels import NewTask, Prelabel
from suffice.domain.tasks import Task
from suffice.errors import ImageError, SufficeError
from suffice.runtime.files import write_whole
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.sources import urls
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.annotations.answers import answers
from suffice_label_studio.api import media, preannotation
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.files import task_files
from suffice_label_studio.files.push import push, push_predictions
from suffice_label_studio.files.tasks import TaskMaker
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig, parse_xml
from suffice_label_studio.results import versions

NO_MASK_TAG = "The labeling config has no tag for masks. Add <BrushLabels> with a <Label> a class."
# What an annotation in a file may leave out.
UNSIGNED = {"id": "in the file", "completed_by": "", "was_cancelled": False, "result": []}


class LabelStudioImporter:
    """Reads a team's tasks and writes them with pre-labels. The core's `Importer` says what each method does."""

    uploads_files = False

    def __init__(
        self,
        workspace: Workspace,
        client: Client,
        settings: Settings,
        config: str | None,
        remote: RemoteProject | None = None,
    ) -> None:
        self.key = f"label-studio:{client.url}"
        self._workspace = workspace
        self._client = client
        self._settings = settings
        self._remote = remote
        self._given_config = config
        # A new labeling config is made from these, where none is given.
        self._image_field = "image"
        self._classes: Sequence[str] = ()
        self._records: list[Json] = []  # the team's own tasks, if the source is a file of them
        self._is_for_existing = False  # whether the items are for tasks that the project has

    def items(self, path: Path) -> list[NewTask]:
        if self._given_config is None:
            self._records = task_files.read(path, task_files.USUAL_FIELDS)
            if any(map(_has_teams_results, self._records)):
                raise SufficeError(f"{path} holds results, so name their labeling config: --project or --config.")
            self._image_field = _usual_field(self._records)
            self._classes = _classes(self._records)
        else:
            configs = LabelingConfig.of_each_image(parse_xml(self._given_config))
            self._records = task_files.read(path, [configs[0].image_field], configs)
        context = self._context()
        numbered = enumerate(self._records, start=1)
        return [_item(context, record, f"{path}: task {number}", number) for number, record in numbered]

    def prepare(self, items: Sequence[NewTask], classes: Sequence[str]) -> None:
        self._is_for_existing = any(item.existing for item in items)
        if not self._records:
            self._classes = classes
        config = self._context().config
        label = self._settings.label
        sketches = [sketch for item in items for sketch in item.sketches]
        if sketches and not config.mask_labels:
            raise SufficeError(NO_MASK_TAG)
        named = {name for sketch in sketches for name in sketch.labels or filter(None, [label])}
        if unknown := sorted(name for name in named if config.mask_label(name) is None):
            raise SufficeError(f"The labeling config's masks lack the classes {', '.join(map(repr, unknown))}.")
        if (
            any((item.file and not item.task.image) or not item.record for item in items if not item.existing)
            and config.image.get("value") != f"${config.image_field}"
        ):
            raise SufficeError('To take new images, the labeling config needs a plain <Image value="$field"/>.')

    def take_classes(self, proposed: Sequence[str]) -> Sequence[str]:
        self._classes = list(dict.fromkeys([*self._classes, *proposed]))
        if not (classes := self._context().config.mask_labels):
            raise SufficeError(NO_MASK_TAG)
        return classes

    def read_image(self, task: Task) -> bytes:
        if self._remote is None and urls.is_in_storage(task.image):
            raise ImageError("is in cloud storage, which only a project can reach; name it with --project")
        number = self._remote.id if self._remote else None  # only an image in storage needs it
        return media.read_image(self._client, f"projects/{number}", task.image)

    def write(self, prelabels: Iterable[Prelabel], output: Path, accept: bool) -> list[str]:
        maker = TaskMaker.of(self._context(), self._records)
        settled = unheld = 0  # tasks that are planned for nobody or for several, which a file cannot express

        def task(prelabel: Prelabel) -> Json:
            nonlocal settled, unheld
            planned = prelabel.assignment
            if planned.annotators != 1 and not planned.task.answered:
                if planned.settled:
                    settled += 1
                else:
                    unheld += 1
            return maker.task(prelabel, accept)

        paths = task_files.write(map(task, prelabels), output)
        lines = [f"Import {', then '.join(map(str, paths))}. The tasks are in rank order, which is then the queue's."]
        if self._given_config is None and output.is_file():
            path = output.with_suffix(".config.xml")
            write_whole(path, f"{self._config_text()}\n".encode())
            lines.append(f"The project needs the labeling config in {path}. For another, see --project and --config.")
        if settled and not accept:
            lines.append(f"The {settled:,} settled come last. With --accept they would arrive finished.")
        if unheld:
            lines.append(
                f"A file cannot withhold a task or give it several annotators, as the plan does for {unheld:,}. "
                "--push can, and so can `suffice plan --apply` afterwards."
            )
        return lines

    def push(self, prelabels: Iterable[Prelabel], accept: bool, track: Track) -> list[str]:
        assert self._remote is not None  # only a project's importer is asked to push
        maker = TaskMaker.of(self._context(), self._records)
        if self._is_for_existing:
            return push_predictions(self._remote, maker, prelabels)
        return push(self._remote, maker, prelabels, accept, track)

    def _config_text(self) -> str:
        """Return the labeling config that was given, or else a new one for the source's classes."""
        if self._given_config is not None:
            return self._given_config
        return _new_config(self._image_field, self._classes or [self._settings.label or "Object"])

    def _context(self) -> ProjectContext:
        config = LabelingConfig.parse(self._config_text()).with_plain_mask()
        models = self._workspace.models
        return ProjectContext(self.key, self._client, config, self._settings, models, has_backend=self._has_backend)

    @cached_property
    def _has_backend(self) -> bool:
        return self._remote is not None and any(each["is_interactive"] for each in self._remote.backends())


def _item(context: ProjectContext, record: Json, place: str, number: int) -> NewTask:
    """Return one task of a file as the core's. `place` says where it is, for errors."""
    address = context.config.image_address(record["data"])
    if not address:
        raise SufficeError(f"{place} has no image in {context.config.image.get('value')}. See --config for others.")
    try:
        whole = record | {
            "id": number,
            "annotations": [UNSIGNED | annotation for annotation in record.get("annotations") or []],
        }
        task = replace(
            preannotation.as_task(context, whole), answers=answers(whole, {"skip_queue": None}, context.config)
        )
        sketches = preannotation.prompts_to_mask(context, whole)
    except (SufficeError, AttributeError, KeyError, TypeError, ValueError) as error:
        fault = f"has a result that cannot be read ({error!r})"
        return NewTask(Task(str(number), place, address), record=record, fault=fault)
    name = urls.url_name(address, f"task {number}") if urls.is_url(address) else address
    return NewTask(replace(task, name=name), sketches=tuple(sketches), record=record)


def _has_teams_results(record: Json) -> bool:
    names = {prediction.get("model_version") for prediction in versions.predictions(record)}
    return bool(record.get("annotations") or names - {versions.PRELABEL})


def _usual_field(records: Sequence[Json]) -> str:
    """Return the first of the usual fields for an image that the first task has."""
    data = records[0]["data"] if records else {}
    return next((field for field in task_files.USUAL_FIELDS if field in data), "image")


def _classes(records: Sequence[Json]) -> list[str]:
    """Return the classes of the masks that an earlier run made."""
    predictions = (prediction for record in records for prediction in versions.predictions(record))
    results = (result for prediction in predictions for result in prediction.get("result", []))
    return list(dict.fromkeys(label for result in results for label in result.get("value", {}).get("brushlabels", [])))


def _new_config(field: str, classes: Sequence[str]) -> str:
    """Return a labeling config with a brush for those classes, and Suffice's tags."""
    root = Element("View")
    masks = SubElement(root, "BrushLabels", name="mask", toName="image", smart="false")
    masks.extend(Element("Label", value=name) for name in classes)
    SubElement(root, "Image", name="image", value=f"${field}", zoomControl="true")
    indent(root)
    return tags.add(tostring(root, encoding="unicode"), with_reminder=False)[0]  # the release is unknown
