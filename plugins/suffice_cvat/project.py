"""A CVAT project, as the core's `Project`. Each image of the team's tasks is one of the core's tasks."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from suffice.domain.prices import Prices
from suffice.domain.submissions import AnnotatedTask, Judgment, MarkedObject, Survey
from suffice.domain.tasks import Answer, Assignment, Task
from suffice.errors import ImageError, SufficeError
from suffice.runtime.progress import Track
from suffice.servers import checks
from suffice.servers.protocol import Archive, Importer, Preview
from suffice.settings import Settings
from suffice.tools import TOOLS, Tool
from suffice.workspace import Workspace
from suffice_cvat.api.client import CvatClient
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.api.records import WaveRecords
from suffice_cvat.api.team import team_ids
from suffice_cvat.reading.history import ImageHistory, as_answer, image_histories
from suffice_cvat.reading.snapshot import ProjectSnapshot, SnapshotReader
from suffice_cvat.reading.timing import WorkingTime
from suffice_cvat.writing import checks as server_checks
from suffice_cvat.writing import connect, judging, waves
from suffice_cvat.writing.appending import append_masks
from suffice_cvat.writing.importer import CvatImporter
from suffice_cvat.writing.plan import PlanWriter, seconds_per_image


@dataclass(frozen=True)
class _Contents:
    """What one reading of the project found, by job and by image."""

    snapshot: ProjectSnapshot
    images: dict[str, ImageHistory]  # by the id of the core's task


class CvatProject:
    """Implements `Project`, whose docstrings describe the methods.

    `tasks` and `archive` read the server afresh. The methods about one task use the latest such reading.
    """

    shows_predictions = False  # they lie in the team's own jobs, and people work in the waves
    routes_work = True
    has_own_model = False  # CVAT runs a model only when someone asks it to

    def __init__(self, workspace: Workspace, client: CvatClient, project_id: int) -> None:
        self._workspace = workspace
        self._api = ProjectApi(client, workspace.store, project_id)
        self._reader = SnapshotReader(self._api)
        self._working_time = WorkingTime(self._api)
        self.key = self._api.key
        self.title = self._api.title
        self._stray_skips: list[Answer] = []

    def tasks(self) -> list[Task]:
        self._contents = self._read()
        snapshot = self._contents.snapshot
        self._warn_of_assigned_team_jobs(snapshot)
        settings = self._workspace.settings_for(self.key)
        seconds = self._working_time.seconds_by_answer(snapshot, Prices.assumed(settings))
        self._stray_skips = [
            Answer(each.job.author, (), seconds[each.id], skipped=True, id=each.id)
            for each in snapshot.job_frames
            if each.id in seconds and not (each.is_answer or each.is_skipped)
        ]
        return [
            history.as_task(seconds, snapshot.jobs_in_hand, settings.mask_earlier_boxes)
            for history in self._contents.images.values()
        ]

    def stray_skips(self) -> Sequence[Answer]:
        return self._stray_skips

    def tools(self) -> Collection[Tool]:
        return self._api.labels().tools

    def classes(self) -> Sequence[str]:
        return [label["name"] for label in self._contents.snapshot.labels.classes.values()]

    def predictions(self, task: Task) -> Callable[[int, int], list[MarkedObject]]:
        return self._contents.images[task.id].predicted_objects

    def ask_own_model(self, tasks: Sequence[Task]) -> int:
        return 0

    def upcoming(self, queue: Sequence[Assignment], settings: Settings) -> list[Assignment]:
        """Return the images of the next wave. A job takes proposals only until it is assigned."""
        job_frames = self._contents.snapshot.job_frames
        handed_out = {job_frame.frame.image for job_frame in job_frames if job_frame.is_waiting}
        answers = [as_answer(job_frame, None) for job_frame in job_frames if job_frame.is_answer]
        seconds = seconds_per_image(Prices.assumed(settings, answers), TOOLS.quickest.name)
        images = math.ceil(60 * settings.wave_minutes / seconds) * settings.annotators
        return [assignment for assignment in queue if assignment.task.id not in handed_out][:images]

    def read_image(self, task: Task) -> bytes:
        history = self._contents.images.get(task.id)
        if history is None:
            raise ImageError("has been deleted")
        return self._api.read_image(history.frame)

    def annotated(self, task: Task) -> AnnotatedTask | None:
        return self._contents.images[task.id].annotated(self._api.read_image)

    def append_masks(self, task: Task, settings: Settings) -> int:
        history = self._contents.images[task.id]
        labels = self._contents.snapshot.labels
        models = self._workspace.models(settings)
        writes = append_masks(history, self._api, labels, lambda: models.engine, settings.mask_earlier_boxes)
        if writes:
            for job_frame in history.job_frames:
                self._reader.forget(job_frame.job)
        return writes

    def follow_classes(self) -> int:
        labels = self._api.labels()
        if labels.tag and self.key in self._workspace.store.projects():
            return connect.add_attributes(self._api, labels)
        return 0

    def people(self) -> dict[str, str]:
        return {username: name or username for username, name in self._contents.snapshot.full_names.items()}

    def accounts(self) -> dict[str, tuple[str, ...]]:
        team = team_ids(self._api, self._workspace.settings_for(self.key).updated({"annotators": 1}))
        return {username: (username,) for username in team} | _accounts(self._contents.snapshot)

    def add_truth(self, task: Task, objects: Sequence[MarkedObject], size: tuple[int, int]) -> None:
        raise SufficeError("On CVAT, add a ground truth job to the task, and upload the COCO file into that job.")

    def link(self, task: str) -> str:
        if task in self._contents.images:
            job_frames = self._contents.images[task].job_frames
            answers = [job_frame for job_frame in job_frames if job_frame.is_answer]
            shown = answers[-1] if answers else job_frames[0]
        else:  # a follow-up
            shown = self._contents.snapshot.job_frames_by_id[task]
        return f"{self._api.client.url}/tasks/{shown.job.task_id}/jobs/{shown.job.id}?frame={shown.frame.number}"

    def judgments(self) -> list[Judgment]:
        return judging.judgments(self._api)

    def preview_connection(self, settings: Settings) -> Preview:
        return connect.preview(self._api, settings)

    def connect(self, settings: Settings) -> None:
        connect.connect(self._api)

    def disconnect(self, track: Track) -> list[str]:
        return connect.disconnect(self._api, self._reader.read(), track)

    def preview(self, assignments: Sequence[Assignment], settings: Settings) -> list[str]:
        try:
            return PlanWriter(self._api, self._reader, assignments, settings).preview()
        except SufficeError as error:  # the plan is worth having all the same
            return [f"It cannot be applied yet. {error}"]

    def apply(self, assignments: Sequence[Assignment], settings: Settings, track: Track, again: bool = False) -> int:
        return PlanWriter(self._api, self._reader, assignments, settings).apply(again, track)

    def require_connected(self) -> None:
        self._api.labels().require_complete(self._api.id)

    def require_ours(self) -> None:
        self.require_connected()
        last_on_server = max(map(waves.wave_number, self._api.list_all("tasks")), default=0)
        if last_on_server > WaveRecords.load(self._api).last_wave:
            raise SufficeError(
                f"This project's waves were not made from {self._api.store.path}, so another scheduler may have "
                "it. Set SUFFICE_HOME to that one's folder, or take the project over with `suffice plan --apply`."
            )

    def checks(self, settings: Settings) -> dict[str, checks.Check]:
        def check_labels() -> str:
            self.require_ours()
            missing_tools = self._api.labels().missing_tools
            if missing_tools:
                raise checks.Caution(
                    f"Plans leave out the tools that the tag lacks: {', '.join(missing_tools)}. "
                    f"`suffice connect cvat:{self._api.id}` adds them."
                )
            return "They have Suffice's tag and attributes."

        def check_images() -> str:
            return checks.images({task.name: partial(self.read_image, task) for task in self.tasks()[: checks.SAMPLE]})

        def check_team() -> str:
            return f"Jobs go to {', '.join(team_ids(self._api, settings))}."

        return {
            "release": partial(server_checks.release, self._api),
            "rights": partial(server_checks.rights, self._api),
            "labels": check_labels,
            "label types": lambda: server_checks.label_types(self._api.labels()),
            "images": check_images,
            "team": check_team,
            "working time": self._working_time.check,
        }

    def tidy(self) -> int:
        return 0  # a withdrawn job is in nobody's list, and is used again if the budget returns

    def archive(self) -> Archive:
        self._contents = self._read()
        return _CvatArchive(
            self._api, list(self._contents.images.values()), list(self.classes()), self._contents.snapshot
        )

    def importer(self, settings: Settings) -> Importer:
        return CvatImporter(self._api, self._reader, settings)

    @cached_property
    def _contents(self) -> _Contents:
        """Return the latest reading, and read the project if there has been none."""
        return self._read()

    def _read(self) -> _Contents:
        snapshot = self._reader.read()
        return _Contents(snapshot, image_histories(snapshot.job_frames, WaveRecords.load(self._api).follow_ups))

    def _warn_of_assigned_team_jobs(self, snapshot: ProjectSnapshot) -> None:
        job_ids = [
            job_frame.job.id for job_frame in snapshot.job_frames if job_frame.is_waiting and not job_frame.frame.wave
        ]
        if job_ids:
            self._reader.warn_once(
                f"Jobs of the team's own, such as {min(job_ids)}, are assigned and unfinished. Their images are left "
                "to those people, at a polygon's price. Unassign the jobs to have Suffice plan them."
            )


def _accounts(snapshot: ProjectSnapshot) -> dict[str, tuple[str, ...]]:
    return {username: (name or username, username) for username, name in snapshot.full_names.items()}


@dataclass(frozen=True)
class _CvatArchive:
    """Implements `Archive` for a project on its server."""

    api: ProjectApi
    images: Sequence[ImageHistory]
    classes: list[str]
    snapshot: ProjectSnapshot

    @property
    def key(self) -> str:
        return self.api.key

    def survey(self) -> Survey:
        return Survey(len(self.images), self.classes)

    def accounts(self) -> dict[str, tuple[str, ...]]:
        return _accounts(self.snapshot)

    def __iter__(self) -> Iterator[AnnotatedTask | None]:
        return (history.annotated(self.api.read_image) for history in self.images)
