"""The core's `Importer`: for a project, for a labeling config, or for a new config of its own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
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
from suffice_label_studio.api import media
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.preannotation import Preannotator
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.files import task_files
from suffice_label_studio.files.push import push
from suffice_label_studio.files.tasks import TaskMaker
from suffice_label_studio.labeling import tags
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import versions

UNSIGNED = {"id": "in the file", "completed_by": "", "was_cancelled": False, "result": []}


class LabelStudioImporter:
    _maker: TaskMaker  # from `prepare` on

    def __init__(
        self,
        workspace: Workspace,
        client: Client,
        settings: Settings,
        config: str | None,
        remote: RemoteProject | None = None,
    ) -> None:
        self._workspace, self._client, self._settings, self._remote = workspace, client, settings, remote
        self._config, self._is_new = config, config is None
        self.key = f"label-studio:{client.url}"

    def items(self, path: Path) -> list[NewTask]:
        fields = task_files.USUAL_FIELDS if self._config is None else [LabelingConfig.parse(self._config).field]
        records = task_files.read(path, fields)
        if self._config is None:
            if any(each.get("annotations") or set(_versions(each)) - {versions.PRELABEL} for each in records):
                raise SufficeError(f"{path} holds results, so name their labeling config: --project or --config.")
            field = next((each for each in fields if records and each in records[0]["data"]), fields[0])
            self._config = _new_config(field, _classes(records) or [self._settings.label or "Object"])
        source = self._source(self._config)
        return [_item(source, record, f"{path}: task {number}", number) for number, record in enumerate(records, 1)]

    def prepare(self, items: Sequence[NewTask], classes: Sequence[str]) -> None:
        label = self._settings.label
        self._config = self._config or _new_config("image", classes or [label or "Object"])
        source = self._source(self._config)
        config, sketches = source.config, [sketch for item in items for sketch in item.sketches]
        if sketches and not config.mask_labels:
            raise SufficeError("The labeling config has no tag for masks. Add <BrushLabels> with a <Label> a class.")
        named = {name for sketch in sketches for name in sketch.labels or filter(None, [label])}
        if unknown := sorted(name for name in named if config.mask_label(name) is None):
            raise SufficeError(f"The labeling config's masks lack the classes {', '.join(map(repr, unknown))}.")
        if any(item.file or not item.record for item in items) and config.image.get("value") != f"${config.field}":
            raise SufficeError('To take new images, the labeling config needs a plain <Image value="$field"/>.')
        self._maker = TaskMaker.of(source, items)

    def read_image(self, task: Task) -> bytes:
        if self._remote is None and media.is_in_storage(task.image):
            raise ImageError("is in cloud storage, which only a project can reach; name it with --project")
        return media.read_image(self._client, f"projects/{self._remote and self._remote.id}", task.image)

    def write(self, prelabels: Iterable[Prelabel], output: Path, accept: bool) -> list[str]:
        unheld: Counter[bool] = Counter()  # tasks planned for nobody or for several, by whether they are settled

        def task(prelabel: Prelabel) -> Json:
            planned = prelabel.assignment
            unheld[planned.settled] += planned.annotators != 1 and not planned.task.answered
            return self._maker.task(prelabel, accept)

        paths = task_files.write(map(task, prelabels), output)
        lines = [f"Import {', then '.join(map(str, paths))}. The tasks are in rank order, which is then the queue's."]
        if self._is_new and output.is_file():
            write_whole(path := output.with_suffix(".config.xml"), f"{self._config}\n".encode())
            lines.append(f"The project needs the labeling config in {path}. For another, see --project and --config.")
        if unheld[True] and not accept:
            lines.append(f"The {unheld[True]:,} settled come last. With --accept they would arrive finished.")
        if unheld[False]:
            lines.append(
                f"A file cannot withhold a task or give it several annotators, as the plan does for {unheld[False]:,}. "
                "--push can, and so can `suffice plan --apply` afterwards."
            )
        return lines

    def push(self, prelabels: Iterable[Prelabel], accept: bool, track: Track) -> list[str]:
        assert self._remote is not None  # only a project's importer is asked to push
        return push(self._remote, self._maker, prelabels, accept, track)

    def _source(self, config: str) -> Preannotator:
        workspace, settings = self._workspace, self._settings
        parsed = LabelingConfig.parse(config)
        return Preannotator(self._client, parsed, settings, workspace.models, None)


def _item(source: Preannotator, record: Json, place: str, number: int) -> NewTask:
    address = source.config.image_address(record["data"])
    if not address:
        raise SufficeError(f"{place} has no image in {source.config.image.get('value')}. See --config for others.")
    try:
        whole = record | {"id": number, "annotations": [UNSIGNED | each for each in record.get("annotations") or []]}
        task = replace(source.as_task(whole), answers=answers(whole, {"skip_queue": None}, source.config))
        sketches = source.sketches(whole)
    except (SufficeError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise SufficeError(f"{place} has a result that cannot be read ({error!r}).") from error
    name = urls.url_name(address, f"task {number}") if urls.is_url(address) else address
    return NewTask(replace(task, name=name), sketches=tuple(sketches), record=record)


def _versions(record: Json) -> list[str | None]:
    return [each.get("model_version") for each in versions.predictions(record)]


def _classes(records: Sequence[Json]) -> list[str]:
    """Of the masks that an earlier run made."""
    found = (result for record in records for each in versions.predictions(record) for result in each.get("result", []))
    return list(dict.fromkeys(label for result in found for label in result.get("value", {}).get("brushlabels", [])))


def _new_config(field: str, classes: Sequence[str]) -> str:
    root = Element("View")
    masks = SubElement(root, "BrushLabels", name="mask", toName="image", smart="false")
    masks.extend(Element("Label", value=name) for name in classes)
    SubElement(root, "Image", name="image", value=f"${field}", zoomControl="true")
    indent(root)
    return tags.add(tostring(root, encoding="unicode"))[0]
