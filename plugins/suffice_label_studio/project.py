"""A Label Studio project, as the core's `Project`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from suffice.domain.submissions import AnnotatedTask, Judgment, MarkedObject
from suffice.domain.tasks import Answer, Assignment, Task
from suffice.errors import SufficeError
from suffice.runtime.progress import Track, silent
from suffice.servers.checks import Check
from suffice.servers.protocol import Archive, Importer, Preview
from suffice.settings import Settings
from suffice.tools import TOOLS, Tool
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.annotations.answers import answers, postponed
from suffice_label_studio.annotations.families import Family, families_of
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import bulk, classes, drafts, media, preannotation
from suffice_label_studio.api.appending import MaskAppender
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.context import ProjectContext
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.api.restore import RestorePoint
from suffice_label_studio.files.archives import ProjectArchive, annotated_on_server
from suffice_label_studio.files.importer import LabelStudioImporter
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.queue.writer import QueueWriter
from suffice_label_studio.results import masks, versions
from suffice_label_studio.setup import connect, judging, own_model
from suffice_label_studio.setup.checks import ProjectChecks
from suffice_label_studio.setup.disconnect import disconnect
from suffice_label_studio.setup.registration import backends, our_backends

AHEAD = 8  # tasks for each annotator that get their proposals, which covers the time of one retraining
TIDYING = 1000  # requests that one round spends on deleting an earlier queue


@dataclass(frozen=True)
class _Snapshot:
    """The project's tasks as they were last read."""

    appender: MaskAppender
    conditions: tuple[object, ...]  # all that `tasks` depend on besides their `families`
    families: Mapping[str, Family]  # by the task's id
    tasks: Mapping[str, Task]
    stray_skips: Sequence[Answer]  # of the follow-ups that belong to no family


class LabelStudioProject:
    """One project on the configured server. The core's `Project` says what each method does."""

    shows_predictions = True
    routes_work = False  # the queue serves whoever asks next

    def __init__(self, workspace: Workspace, client: Client, project: int) -> None:
        self._workspace = workspace
        self._remote = RemoteProject(client, workspace.store, project)
        self.key = self._remote.key
        self.title = self._remote.title
        self.has_own_model = False
        self._snapshot: _Snapshot | None = None

    def tasks(self) -> list[Task]:
        project = self._remote.read()
        listed = self._remote.tasks()
        snapshot = self._read(project, listed)
        at_work = drafts.people_at_work(self._remote.client, self._remote.id, listed)
        return [
            _with_begun_work(task, snapshot.families[key], at_work, project) for key, task in snapshot.tasks.items()
        ]

    def stray_skips(self) -> Sequence[Answer]:
        return self._last_snapshot().stray_skips

    def tools(self) -> Collection[Tool]:
        """Return the tools that the labeling config can take, or all of them if `connect` has yet to add its tags."""
        project = self._remote.read()
        offered = LabelingConfig.parse(project["label_config"]).tools
        if offered == TOOLS.names or not self._is_connected(project):
            return TOOLS.names
        if not any(TOOLS[tool].may_start for tool in offered):
            raise SufficeError(f"The labeling config has lost the tags to draw with. {self._remote.connect_hint}")
        return offered

    def classes(self) -> Sequence[str]:
        return self._last_snapshot().appender.context.config.mask_labels

    def predictions(self, task: Task) -> Callable[[int, int], list[MarkedObject]]:
        snapshot = self._last_snapshot()
        return partial(preannotation.predicted_objects, snapshot.appender.context, snapshot.families[task.id].task)

    def ask_own_model(self, tasks: Sequence[Task]) -> int:
        return own_model.ask(self._remote, [int(task.id) for task in tasks], self._workspace.settings_for(self.key))

    def upcoming(self, queue: Sequence[Assignment], settings: Settings) -> list[Assignment]:
        """Return the head of the queue. An editor that is open keeps what it opened with."""
        return list(queue[: AHEAD * settings.annotators])

    def read_image(self, task: Task) -> bytes:
        return media.read_image(self._remote.client, f"tasks/{task.id}", task.image)

    def annotated(self, task: Task) -> AnnotatedTask | None:
        snapshot = self._last_snapshot()
        return annotated_on_server(snapshot.families[task.id], snapshot.appender.context.config, self._remote.client)

    def append_masks(self, task: Task, settings: Settings) -> int:
        snapshot = self._last_snapshot()
        context = replace(snapshot.appender.context, settings=settings)  # which looks its models up anew
        return replace(snapshot.appender, context=context).append(snapshot.families[task.id])

    def follow_classes(self) -> int:
        return classes.follow(self._remote)

    def people(self) -> dict[str, str]:
        return {person: called[0] for person, called in self._remote.accounts().items()}

    def accounts(self) -> dict[str, tuple[str, ...]]:
        return self._remote.accounts()

    def add_truth(self, task: Task, objects: Sequence[MarkedObject], size: tuple[int, int]) -> None:
        config = self._last_snapshot().appender.context.config
        results = [
            {
                "id": f"gold-{task.id}-{number}",
                **masks.in_mask_tag(found.patch.whole(*size), [str(found.label)], config),
            }
            for number, found in enumerate(objects)
        ]
        self._remote.client.call(
            "POST", f"/api/tasks/{task.id}/annotations/", {"result": results, "ground_truth": True}
        )

    def link(self, task: str) -> str:
        return f"{self._remote.client.public_url}/projects/{self._remote.id}/data?task={task}"

    def judgments(self) -> list[Judgment]:
        return judging.judgments(self._remote)

    def preview_connection(self, settings: Settings) -> Preview:
        return connect.preview(self._remote, settings)

    def connect(self, settings: Settings) -> None:
        connect.connect(self._remote, settings)

    def disconnect(self, track: Track) -> list[str]:
        return disconnect(self._remote, track)

    def preview(self, assignments: Sequence[Assignment], settings: Settings) -> list[str]:
        return []  # the project's own tasks are put in order

    def apply(self, assignments: Sequence[Assignment], settings: Settings, track: Track, again: bool = False) -> int:
        context = self._context(self._read_connected(), settings)
        return QueueWriter(self._remote, context, assignments, track).apply()

    def require_connected(self) -> None:
        self._read_connected()

    def require_ours(self) -> None:
        version = self._read_connected()["model_version"]
        if versions.queue_number(version) and not self._remote.wrote(version):
            raise SufficeError(
                f"This project's queue was not written from {self._remote.store.path}, so another scheduler may have "
                "it. Set SUFFICE_HOME to that one's folder, or take the project over with `suffice plan --apply`."
            )

    def checks(self, settings: Settings) -> dict[str, Check]:
        return ProjectChecks(self._remote, settings, self._workspace).by_name()

    def tidy(self) -> int:
        """Delete one earlier queue's predictions, or a part of a large one's, since someone may come back."""
        stored = versions.stored_in(self._remote.tasks())
        current = versions.queue_number(self._remote.read()["model_version"])
        earlier = [version for version in stored if 0 < versions.queue_number(version) < current]
        if not earlier:
            return 0
        bulk.delete_version(self._remote, min(earlier), silent, TIDYING)
        return 1

    def archive(self) -> Archive:
        return ProjectArchive(self._remote)

    def importer(self, settings: Settings) -> Importer:
        remote = self._remote
        return LabelStudioImporter(self._workspace, remote.client, settings, remote.read()["label_config"], remote)

    def _last_snapshot(self) -> _Snapshot:
        """Return the tasks as `tasks` last found them, or read them now if it has not been called."""
        return self._snapshot or self._read(self._remote.read(), self._remote.tasks())

    def _read(self, project: Json, listed: Sequence[Json]) -> _Snapshot:
        """Take a new snapshot of the server's tasks. Those that have not changed are not worked out again."""
        context = self._context(project, self._workspace.settings_for(self.key))
        appender = MaskAppender(context, self._connected_at())
        conditions = (
            project["label_config"],
            project["skip_queue"],
            context.settings,
            context.team_version,
            appender.connected_at,
        )
        families = {str(family.task["id"]): family for family in families_of(listed, context.config)}
        earlier = self._snapshot if self._snapshot and self._snapshot.conditions == conditions else None
        tasks = {}
        for key, family in families.items():
            if earlier and earlier.families.get(key) == family:
                tasks[key] = earlier.tasks[key]
            else:
                tasks[key] = _task(family, project, appender)
        grouped = {member["id"] for family in families.values() for member, _ in family.members}
        strays = [task for task in listed if task["id"] not in grouped]
        skips = [skip for task in strays for skip in answers(task, project, context.config)]
        self._snapshot = _Snapshot(appender, conditions, families, tasks, skips)
        return self._snapshot

    def _context(self, project: Json, settings: Settings) -> ProjectContext:
        return ProjectContext.load(self._workspace, self._remote.client, self.key, project["label_config"], settings)

    def _connected_at(self) -> str | None:
        """Return when the project was connected. Where the store did not note that, the backend's entry tells."""
        point = RestorePoint.load(self._remote.store, self.key)
        if point.connected_at or point == RestorePoint():
            return point.connected_at
        return connect.connected_at(our_backends(self._remote))

    def _is_connected(self, project: Json) -> bool:
        if LabelingConfig.parse(project["label_config"]).advice is None:
            return False
        ours, theirs = backends(self._remote)
        self.has_own_model = bool(theirs)
        return bool(ours)

    def _read_connected(self) -> Json:
        """Read the project's settings from the server, and refuse a project that is not connected."""
        project = self._remote.read()
        if not self._is_connected(project):
            raise SufficeError(f"Suffice is not in this project. {self._remote.connect_hint}")
        return project


def _task(family: Family, project: Json, appender: MaskAppender) -> Task:
    """Return a task with its answers and follow-ups."""
    config = appender.context.config
    follow_ups = tuple(
        replace(link.follow_up, id=str(task["id"]), answers=answers(task, project, config, link))
        for task, link in family.follow_ups
    )
    return replace(
        preannotation.as_task(appender.context, family.task),
        answers=answers(family.task, project, config),
        follow_ups=follow_ups,
        revision=family.revision(config),
        lacking=appender.lacking(family),
    )


def _with_begun_work(task: Task, family: Family, at_work: Mapping[int, int], project: Json) -> Task:
    """Add what people have drafted or postponed. A draft leaves no stamp on its task, so this is never cached."""

    def people(member: Json) -> int:
        return max(at_work.get(member["id"], 0), postponed(member, project))

    begun = 0 if Link.of(family.task) else people(family.task)
    follow_ups = tuple(link.follow_up for member, link in family.follow_ups if people(member))
    return replace(task, begun=begun, begun_follow_ups=follow_ups) if begun or follow_ups else task
