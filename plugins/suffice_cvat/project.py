"""A CVAT project, as the core's `Project`. Each image of the team's tasks is one of the core's tasks."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from suffice.domain.prices import Prices
from suffice.domain.submissions import AnnotatedTask, Judgment, Survey
from suffice.domain.tasks import Assignment, Task
from suffice.errors import SufficeError
from suffice.runtime.progress import Track
from suffice.servers import checks
from suffice.servers.protocol import Archive, Importer, Preview
from suffice.settings import Settings
from suffice.tools import TOOLS, Tool
from suffice.workspace import Workspace
from suffice_cvat.api.client import CvatClient
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.api.records import WaveRecords
from suffice_cvat.api.team import team
from suffice_cvat.reading.history import ImageHistory, histories
from suffice_cvat.reading.snapshot import SnapshotReader
from suffice_cvat.reading.timing import WorkingTime
from suffice_cvat.unsupported import unsupported
from suffice_cvat.writing import connect, waves
from suffice_cvat.writing.appending import append_masks
from suffice_cvat.writing.plan import PlanWriter


class CvatProject:
    def __init__(self, workspace: Workspace, client: CvatClient, project: int) -> None:
        self._workspace, self._remote = workspace, ProjectApi(client, workspace.store, project)
        self._mirror, self._timing = SnapshotReader(self._remote), WorkingTime(self._remote)
        self.key, self.title = self._remote.key, self._remote.title

    def tasks(self) -> list[Task]:
        self._read()
        reading = self._reading
        if theirs := sorted({each.job.id for each in reading.sheets if each.is_waiting and not each.frame.wave}):
            self._mirror.say(
                f"Jobs of the team's own, such as {theirs[0]}, are assigned and unfinished. Their images are left to "
                "those people, at a polygon's price. Unassign the jobs to have Suffice plan them."
            )
        settings = self._workspace.settings_for(self.key)
        seconds = self._timing.seconds(reading, Prices.assumed(settings))
        return [each.task(seconds, reading.current, settings.mask_earlier_boxes) for each in self._images.values()]

    def tools(self) -> Collection[Tool]:
        return TOOLS.names

    def read_image(self, task: Task) -> bytes:
        return self._remote.image(self._images[task.id].frame)

    def annotated(self, task: Task) -> AnnotatedTask | None:
        return self._images[task.id].annotated(self._remote.image)

    def append_masks(self, task: Task, settings: Settings) -> int:
        history, models = self._images[task.id], self._workspace.models(settings)
        writes = append_masks(
            history, self._remote, self._reading.labels, lambda: models.engine, settings.mask_earlier_boxes
        )
        for each in history.sheets if writes else ():
            self._mirror.forget(each.job)
        return writes

    def follow_classes(self) -> int:
        labels = self._remote.labels()
        return (
            connect.connect(self._remote, labels) if labels.tag and self.key in self._workspace.store.projects() else 0
        )

    def people(self) -> dict[str, str]:
        return {username: name or username for username, name in self._reading.names.items()}

    def link(self, task: str) -> str:
        if task in self._images:  # where its latest answer is
            sheets = self._images[task].sheets
            sheet = next((each for each in reversed(sheets) if each.is_answer), sheets[0])
        else:
            sheet = self._reading.by_id[task]
        return f"{self._remote.client.url}/tasks/{sheet.job.task}/jobs/{sheet.job.id}?frame={sheet.frame.number}"

    def judgments(self) -> list[Judgment]:
        raise unsupported("Judging")

    def preview_connection(self, settings: Settings) -> Preview:
        return connect.preview(self._remote, settings)

    def connect(self, settings: Settings) -> None:
        connect.connect(self._remote, self._remote.labels())

    def disconnect(self, track: Track) -> list[str]:
        return connect.disconnect(self._remote, self._mirror.read(), track)

    def preview(self, assignments: Sequence[Assignment], settings: Settings) -> list[str]:
        try:
            return PlanWriter(self._remote, self._mirror, assignments, settings).preview()
        except SufficeError as error:  # the plan is worth having all the same
            return [f"It cannot be applied yet. {error}"]

    def apply(self, assignments: Sequence[Assignment], settings: Settings, track: Track, again: bool = False) -> int:
        return PlanWriter(self._remote, self._mirror, assignments, settings).apply(again, track)

    def require_ours(self) -> None:
        self._remote.labels().require_complete(self._remote.id)
        if max(map(waves.number_of, self._remote.each("tasks")), default=0) > WaveRecords.load(self._remote).last_wave:
            raise SufficeError(
                f"This project's waves were not made from {self._remote.store.path}, so another scheduler may have "
                "it. Set SUFFICE_HOME to that one's folder, or take the project over with `suffice plan --apply`."
            )

    def checks(self, settings: Settings) -> dict[str, checks.Check]:
        def labels() -> str:
            self.require_ours()
            return "They have Suffice's tag and attributes."

        def images() -> str:
            return checks.images({each.name: partial(self.read_image, each) for each in self.tasks()[: checks.SAMPLE]})

        return {
            "labels": labels,
            "images": images,
            "team": lambda: f"Jobs go to {', '.join(team(self._remote, settings))}.",
        }

    def tidy(self) -> int:
        return 0  # a withdrawn job is in nobody's list, and is used again if the budget returns

    def archive(self) -> Archive:
        self._read()
        classes = [each["name"] for each in self._reading.labels.classes.values()]
        return _Archive(self._remote, list(self._images.values()), classes)

    def importer(self, settings: Settings) -> Importer:
        raise unsupported("Pre-labeling")

    def _read(self) -> None:
        self._reading = self._mirror.read()
        self._images = histories(self._reading.sheets, WaveRecords.load(self._remote).links)


@dataclass(frozen=True)
class _Archive:
    remote: ProjectApi
    images: Sequence[ImageHistory]
    classes: list[str]

    @property
    def key(self) -> str:
        return self.remote.key

    def survey(self) -> Survey:
        return Survey(len(self.images), self.classes)

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        return (each.annotated(self.remote.image) for each in self.images)
