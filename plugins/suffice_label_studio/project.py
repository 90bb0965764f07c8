"""A Label Studio project, as the core's `Project`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from suffice.domain.submissions import AnnotatedTask, Judgment
from suffice.domain.tasks import Assignment, Task
from suffice.errors import SufficeError
from suffice.runtime.progress import Track
from suffice.servers.checks import Check
from suffice.servers.protocol import Archive, Importer, Preview
from suffice.settings import Settings
from suffice.tools import TOOLS, Tool
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.annotations.answers import answers, postponed
from suffice_label_studio.annotations.families import Family, families_of
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.api import classes, drafts, media
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.preannotation import Preannotator
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.api.restore import RestorePoint
from suffice_label_studio.files.archives import ProjectArchive, on_server
from suffice_label_studio.files.importer import LabelStudioImporter
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.queue.appending import MaskAppender
from suffice_label_studio.queue.writer import QueueWriter
from suffice_label_studio.results import versions
from suffice_label_studio.setup import connect, judging
from suffice_label_studio.setup.checks import ProjectChecks
from suffice_label_studio.setup.disconnect import disconnect
from suffice_label_studio.setup.registration import backends


class LabelStudioProject:
    def __init__(self, workspace: Workspace, client: Client, project: int) -> None:
        self._workspace = workspace
        self._remote = RemoteProject(client, workspace.store, project)
        self.key, self.title = self._remote.key, self._remote.title
        self._known: dict[str, tuple[Family, Task]] = {}  # as `tasks` last found them
        self._read_under: tuple[object, ...] = ()

    def tasks(self) -> list[Task]:
        project, found = self._remote.read(), self._remote.tasks()
        source = self._source(project, self._workspace.settings_for(self.key))
        appender = MaskAppender(source, self._connected_at())
        terms = (
            project["label_config"],
            project["skip_queue"],
            source.settings,
            source.team_version,
            appender.connected_at,
        )
        earlier, self._known = self._known if terms == self._read_under else {}, {}
        self._appender, self._read_under = appender, terms
        for family in families_of(found, source.config):
            known = earlier.get(key := str(family.task["id"]))
            self._known[key] = known if known and known[0] == family else (family, _task(family, project, appender))
        at_work = drafts.people_at_work(self._remote.client, self._remote.id, found)
        return [_with_begun_work(task, family, at_work, project) for family, task in self._known.values()]

    def tools(self) -> Collection[Tool]:
        return TOOLS.names

    def read_image(self, task: Task) -> bytes:
        return media.read_image(self._remote.client, f"tasks/{task.id}", task.image)

    def annotated(self, task: Task) -> AnnotatedTask | None:
        return on_server(self._known[task.id][0], self._appender.source.config, self._remote.client)

    def append_masks(self, task: Task, settings: Settings) -> int:
        source = replace(self._appender.source, settings=settings)
        return replace(self._appender, source=source).append(self._known[task.id][0])

    def follow_classes(self) -> int:
        return classes.follow(self._remote)

    def people(self) -> dict[str, str]:
        accounts = self._remote.client.call("GET", f"{self._remote.path}/annotators/")
        return {str(a["id"]): f"{a['first_name']} {a['last_name']}".strip() or a["email"] for a in accounts}

    def link(self, task: str) -> str:
        return f"{self._remote.client.url}/projects/{self._remote.id}/data?task={task}"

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
        return QueueWriter(self._remote, self._source(self._connected(), settings), assignments, track).apply()

    def require_ours(self) -> None:
        version = self._connected()["model_version"]
        if versions.queue_number(version) and not self._remote.wrote(version):
            raise SufficeError(
                f"This project's queue was not written from {self._remote.store.path}, so another scheduler may have "
                "it. Set SUFFICE_HOME to that one's folder, or take the project over with `suffice plan --apply`."
            )

    def checks(self, settings: Settings) -> dict[str, Check]:
        return ProjectChecks(self._remote, settings, self._workspace).by_name()

    def tidy(self) -> int:
        remote = self._remote
        stored = {each["model_version"] for task in remote.tasks() for each in versions.predictions(task)}
        current = versions.queue_number(remote.read()["model_version"])
        old = sorted(each for each in stored - {None} if 0 < versions.queue_number(each) < current)[:1]
        for version in old:  # one a round, since each takes long and someone may come back
            remote.client.call("DELETE", f"{remote.path}/model-versions", {"model_version": version})
        return len(old)

    def archive(self) -> Archive:
        return ProjectArchive(self._remote)

    def importer(self, settings: Settings) -> Importer:
        remote = self._remote
        return LabelStudioImporter(self._workspace, remote.client, settings, remote.read()["label_config"], remote)

    def _source(self, project: Json, settings: Settings) -> Preannotator:
        return Preannotator.of(self._workspace, self._remote.client, self.key, project["label_config"], settings)

    def _connected_at(self) -> str | None:
        """Return when the project was connected. Where the store did not note that, the backend's entry tells."""
        point = RestorePoint.load(self._remote.store, self.key)
        if point.connected_at or point == RestorePoint():
            return point.connected_at
        return connect.connected_at(backends(self._remote)[0])

    def _connected(self) -> Json:
        remote, project = self._remote, self._remote.read()
        has_advice = LabelingConfig.parse(project["label_config"]).advice is not None
        if not has_advice or all(backend["title"] != versions.TITLE for backend in remote.backends()):
            raise SufficeError(f"Suffice is not in this project. Run `suffice connect label-studio:{remote.id}`.")
        return project


def _task(family: Family, project: Json, appender: MaskAppender) -> Task:
    config = appender.source.config
    follow_ups = tuple(
        replace(link.follow_up, id=str(task["id"]), answers=answers(task, project, config, link.given))
        for task, link in family.follow_ups
    )
    return replace(
        appender.source.as_task(family.task),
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
