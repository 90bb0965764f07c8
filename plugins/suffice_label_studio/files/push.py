"""Adding pre-labeled tasks to a project. The server's own list says what is there, so nothing is added twice."""

from collections import Counter
from collections.abc import Iterable, Iterator

from suffice.domain.prelabels import Prelabel
from suffice.runtime.progress import Track
from suffice_label_studio import Json
from suffice_label_studio.api import bulk
from suffice_label_studio.api.remote import RemoteProject
from suffice_label_studio.files.tasks import TaskMaker
from suffice_label_studio.results import versions

FIELDS = "id,data,overlap,is_labeled,total_annotations"


def push(
    remote: RemoteProject, maker: TaskMaker, prelabels: Iterable[Prelabel], accept: bool, track: Track
) -> list[str]:
    """Import the tasks that the project lacks, set their annotators, and say what was done."""
    on_server = Counter(maker.identity(task["data"]) for task in remote.client.each_task(remote.id, FIELDS))
    wanted: Counter[bytes] = Counter()

    def missing() -> Iterator[Json]:
        for prelabel in prelabels:
            identity = maker.identity(maker.data(prelabel))
            wanted[identity] += 1
            if wanted[identity] > on_server[identity]:
                yield maker.task(prelabel, accept)

    added = bulk.import_tasks(remote, missing())
    lines = [f"Added {added:,} tasks to {remote.title!r}."]
    if known := wanted.total() - added:
        lines.append(f"{known:,} were there already, and stay as they are.")

    version = remote.read()["model_version"]
    due = _planned_overlaps(remote, maker, set(wanted))
    if versions.queue_number(version):
        with remote.restore_point() as point:  # the plan decides for now, and `disconnect` then sets these
            point.overlaps = {str(number): planned for number, planned in due.items()} | point.overlaps
        return [*lines, *_how_to_show(remote, version)]
    for number, planned in track(due.items(), "Setting annotators", len(due)):
        remote.update_task(number, {"overlap": planned, "is_labeled": planned == 0})
    if due:
        lines.append(f"Set the annotators of {len(due):,} tasks. Those that need none count as finished.")
    return [*lines, *_how_to_show(remote, version)]


def push_predictions(remote: RemoteProject, maker: TaskMaker, prelabels: Iterable[Prelabel]) -> list[str]:
    """Give each of the project's own tasks its prediction, unless it has one of Suffice's pre-labels already."""
    listed = remote.client.each_task(remote.id, "id,predictions")
    lacking = {str(task["id"]) for task in listed if not versions.prelabel(task)}
    had = 0

    def predictions() -> Iterator[Json]:
        nonlocal had
        for prelabel in prelabels:
            if prelabel.item.existing in lacking:
                yield maker.task(prelabel, accept=False)["predictions"][-1] | {"task": int(str(prelabel.item.existing))}
            else:
                had += 1

    added = bulk.import_predictions(remote, predictions())
    lines = [f"Gave {added:,} tasks of {remote.title!r} a prediction."]
    if had:
        lines.append(f"{had:,} had one already, or are gone, and stay as they are.")
    return [*lines, *_how_to_show(remote, remote.read()["model_version"])]


def _how_to_show(remote: RemoteProject, version: str | None) -> list[str]:
    """Say what the admin must do before annotators see the pre-labels, in a project that shows that version."""
    if versions.queue_number(version):
        return [f"The project follows a plan. Bring them into it: suffice plan label-studio:{remote.id} ..."]
    if version in (versions.PRELABEL, versions.TITLE):
        return []
    shown = f"the predictions {version!r}" if version else "no predictions"
    return [f"The project shows {shown}. To show these, choose {versions.PRELABEL} under Settings > Annotation."]


def _planned_overlaps(remote: RemoteProject, maker: TaskMaker, ours: set[bytes]) -> dict[int, int]:
    """Return the overlaps to set, by task. An import ignores them, so each follows from the task's own column."""
    due = {}
    for task in remote.client.each_task(remote.id, FIELDS):
        planned = task["data"].get(maker.column_names["annotators"])
        differs = isinstance(planned, int) and planned != task["overlap"] and not task["total_annotations"]
        if differs and maker.identity(task["data"]) in ours:
            due[task["id"]] = planned
    return due
