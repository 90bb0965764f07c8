"""Reading a project's sheets. A task's frames and a job's annotations are fetched again only once it has changed."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from suffice.errors import SufficeError
from suffice.runtime.threads import in_threads
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format.frames import CvatJob, Frame, JobFrame
from suffice_cvat.format.labels import Labels
from suffice_cvat.format.shapes import FEWEST_POINTS, SavedShape

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProjectSnapshot:
    labels: Labels
    jobs: dict[CvatJob, list[JobFrame]]  # oldest first
    empty: list[Json]  # tasks without data
    names: dict[str, str]  # by username

    @cached_property
    def sheets(self) -> list[JobFrame]:
        return [sheet for sheets in self.jobs.values() for sheet in sheets]

    @cached_property
    def by_id(self) -> dict[str, JobFrame]:
        return {each.id: each for each in self.sheets}

    @cached_property
    def last_wave(self) -> int:
        return max((each.frame.wave for each in self.sheets), default=0)

    @cached_property
    def current(self) -> set[CvatJob]:
        """The jobs that people may have open: any that is begun, and else each person's oldest."""
        touched = (job for job in self.jobs if not self.is_untouched(job))
        begun = {job for job in touched if any(each.is_waiting for each in self.jobs[job])}
        busy = {None, *(job.assignee for job in begun)}
        waiting = (job for job in reversed(self.jobs) if job.assignee not in busy and self.is_untouched(job))
        return begun | set({job.assignee: job for job in waiting}.values())

    def is_untouched(self, job: CvatJob) -> bool:
        """Whether it is a wave's, and nobody has saved anything in it."""
        return job.is_new and all(each.frame.wave and not each.has_work for each in self.jobs[job])


class SnapshotReader:
    def __init__(self, remote: ProjectApi) -> None:
        self._remote, self._labels = remote, Labels(())
        self._frames: dict[int, tuple[str, list[Frame]]] = {}  # by task, with when it was updated
        self._sheets: dict[CvatJob, tuple[Sequence[Frame], list[JobFrame]]] = {}
        self._said: set[str] = set()

    def read(self) -> ProjectSnapshot:
        remote = self._remote
        if (labels := remote.labels()) != self._labels:
            self._labels, self._sheets = labels, {}
        jobs, tasks = remote.each("jobs"), remote.each("tasks")
        usable = {task["id"]: task for task in self._of_images([task for task in tasks if task.get("size")])}
        self._frames = dict(zip(usable, in_threads(self._frames_of, usable.values()), strict=True))

        jobs, parents = [each for each in jobs if each["task_id"] in usable], {j.get("parent_job_id") for j in jobs}
        spans: dict[CvatJob, list[Frame]] = {}
        for each in jobs:
            job = _job(each, usable[each["task_id"]], each["id"] in parents)
            _, frames = self._frames[job.task]
            spans[job] = frames[each["start_frame"] : each["stop_frame"] + 1]
        self._sheets = dict(zip(spans, in_threads(lambda each: self._sheets_of(*each), spans.items()), strict=True))
        people = filter(None, [*(job["assignee"] for job in jobs), *(task.get("owner") for task in tasks)])
        names = {p["username"]: f"{p.get('first_name', '')} {p.get('last_name', '')}".strip() for p in people}
        sheets = {job: found for job, (_, found) in self._sheets.items()}
        return ProjectSnapshot(labels, sheets, [task for task in tasks if not task.get("size")], names)

    def forget(self, job: CvatJob) -> None:
        """After a write of our own."""
        self._sheets.pop(job, None)

    def say(self, warning: str) -> None:
        """Once."""
        if warning not in self._said:
            self._said.add(warning)
            log.warning("%s", warning)

    def _of_images(self, tasks: Sequence[Json]) -> list[Json]:
        others = {
            task["id"]: f"Task {task['id']} ({task['name']}) is {'a video' if is_flat else 'a point cloud or audio'}"
            for task in tasks
            if not (is_flat := task.get("dimension") == "2d") or task.get("mode") != "annotation"
        }
        if others and len(others) == len(tasks):
            raise SufficeError(f"{next(iter(others.values()))}, and the project has no task of images for Suffice.")
        for each in others.values():
            self.say(f"{each}, and is left out. Suffice works on images.")
        return [task for task in tasks if task["id"] not in others]

    def _frames_of(self, task: Json) -> tuple[str, list[Frame]]:
        if (known := self._frames.get(task["id"])) and known[0] == task["updated_date"]:
            return known
        meta, frames = self._remote.client.call("tasks.retrieve_data_meta", id=task["id"]), []
        deleted, firsts = set(meta["deleted_frames"]), dict[str, int]()
        for number, each in enumerate(meta["frames"]):
            size, first = (each["height"], each["width"]), firsts.setdefault(each["name"], number)
            frames.append(Frame.of(task["id"], number, each["name"], size, first, number in deleted))
        return task["updated_date"], frames

    def _sheets_of(self, job: CvatJob, frames: Sequence[Frame]) -> tuple[Sequence[Frame], list[JobFrame]]:
        if (known := self._sheets.get(job)) and known[0] == frames:
            return known
        saved, labels = self._remote.client.call("jobs.retrieve_annotations", id=job.id), self._labels
        tags = {each["frame"]: each for each in saved["tags"] if labels.tag and each["label_id"] == labels.tag["id"]}
        shapes = defaultdict(list)
        for shape in self._shapes(job, saved, {each.number: each.size for each in frames}):
            shapes[shape.saved["frame"]].append(shape)
        return frames, [
            JobFrame(job, each, shapes[each.number], labels.values(tag := tags.get(each.number, {})), tag.get("id"))
            for each in frames
        ]

    def _shapes(self, job: CvatJob, saved: Json, sizes: dict[int, tuple[int, int]]) -> Iterator[SavedShape]:
        if saved["tracks"]:
            self.say(f"Job {job.id}: tracks are not read. Draw shapes.")
        for each in (each for each in saved["shapes"] if each["label_id"] in self._labels.classes):
            if each["type"] not in FEWEST_POINTS:
                self.say(f"Job {job.id}: shapes of type {each['type']} are not read.")
            elif each["frame"] in sizes:
                try:
                    yield SavedShape.read(each, self._labels, self._remote.store, sizes[each["frame"]])
                except ValueError as error:
                    self.say(f"Job {job.id}: shape {each['id']} is not read, since {error}.")


def _job(job: Json, task: Json, has_replicas: bool) -> CvatJob:
    """Work that was never assigned is taken for the task owner's. Replicas are always different people's."""
    kind, assignee, state = job["type"], (job["assignee"] or {}).get("username"), job["state"]
    owner = (task.get("owner") or {}).get("username") if kind == "annotation" else None
    return CvatJob(
        id=job["id"],
        task=task["id"],
        type=kind,
        assignee=assignee,
        author=assignee or owner or f"job {job['id']}",
        is_new=(job["stage"], state) == ("annotation", "new"),
        is_finished=state == "completed" or (job["stage"] != "annotation" and state != "rejected"),
        has_replicas=has_replicas,
        created=job["created_date"],
        updated=job["updated_date"],
    )
