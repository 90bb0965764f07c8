"""Reading all of a project's jobs, with their frames and annotations."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from suffice.errors import SufficeError
from suffice.runtime.threads import in_threads
from suffice.tools import Tool
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format import advice
from suffice_cvat.format.frames import CvatJob, Frame, JobFrame
from suffice_cvat.format.labels import Labels
from suffice_cvat.format.shapes import FEWEST_COORDINATES, SavedShape

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProjectSnapshot:
    """What a project held when it was read."""

    labels: Labels
    jobs: dict[CvatJob, list[JobFrame]]  # oldest first
    empty_tasks: list[Json]  # those without data
    full_names: dict[str, str]  # by username

    @cached_property
    def job_frames(self) -> list[JobFrame]:
        return [job_frame for job_frames in self.jobs.values() for job_frame in job_frames]

    @cached_property
    def job_frames_by_id(self) -> dict[str, JobFrame]:
        return {job_frame.id: job_frame for job_frame in self.job_frames}

    @cached_property
    def last_wave(self) -> int:
        return max((job_frame.frame.wave for job_frame in self.job_frames), default=0)

    @cached_property
    def jobs_in_hand(self) -> set[CvatJob]:
        """Return the jobs that people may have open: any that is begun, and otherwise each person's oldest."""
        in_hand = {
            job
            for job, job_frames in self.jobs.items()
            if not self.is_untouched(job) and any(job_frame.is_waiting for job_frame in job_frames)
        }
        busy_people = {job.assignee for job in in_hand}
        for job in self.jobs:
            if job.assignee is not None and job.assignee not in busy_people and self.is_untouched(job):
                in_hand.add(job)
                busy_people.add(job.assignee)
        return in_hand

    def is_untouched(self, job: CvatJob) -> bool:
        """Tell whether the job is a wave's, and nobody has saved anything in it."""
        return job.is_new and all(job_frame.frame.wave and not job_frame.has_work for job_frame in self.jobs[job])


class SnapshotReader:
    """Takes snapshots of a project. It fetches a task's frames or a job's annotations again only after a change."""

    def __init__(self, api: ProjectApi) -> None:
        self._api = api
        self._labels = Labels(())
        self._frames: dict[tuple[int, str], list[Frame]] = {}  # by a task's id and the time of its last change
        self._job_frames: dict[CvatJob, list[JobFrame]] = {}
        self._warnings_given: set[str] = set()

    def read(self) -> ProjectSnapshot:
        labels = self._api.labels()
        if labels != self._labels:  # shapes are read by their labels
            self._labels = labels
            self._job_frames = {}
        listed_jobs = self._api.list_all("jobs")
        listed_tasks = self._api.list_all("tasks")
        image_tasks = self._image_tasks([task for task in listed_tasks if task.get("size")])
        frames = in_threads(self._read_frames, image_tasks)
        self._frames = dict(zip(map(_version, image_tasks), frames, strict=True))

        frames_by_job = self._frames_by_job(listed_jobs, image_tasks)
        job_frames = in_threads(lambda job: self._read_job_frames(job, frames_by_job[job]), frames_by_job)
        self._job_frames = dict(zip(frames_by_job, job_frames, strict=True))

        users = [job["assignee"] for job in listed_jobs]
        users += [task.get("owner") for task in listed_tasks]
        full_names = {user["username"]: _full_name(user) for user in users if user}
        empty_tasks = [task for task in listed_tasks if not task.get("size")]
        return ProjectSnapshot(labels, dict(self._job_frames), empty_tasks, full_names)

    def forget(self, job: CvatJob) -> None:
        """Have the next snapshot fetch the job again, since we have written to it."""
        self._job_frames.pop(job, None)

    def warn_once(self, warning: str) -> None:
        """Log a warning, unless this reader has logged the same one before."""
        if warning not in self._warnings_given:
            self._warnings_given.add(warning)
            log.warning("%s", warning)

    def _image_tasks(self, tasks: Sequence[Json]) -> list[Json]:
        """Return the tasks that hold images, and warn of the others. Refuse a project that has only others."""
        image_tasks, objections = [], []
        for task in tasks:
            if task.get("dimension") != "2d":
                objections.append(f"Task {task['id']} ({task['name']}) is a point cloud or audio")
            elif task.get("mode") != "annotation":
                objections.append(f"Task {task['id']} ({task['name']}) is a video")
            else:
                image_tasks.append(task)
        if objections and not image_tasks:
            raise SufficeError(f"{objections[0]}, and the project has no task of images for Suffice.")
        for objection in objections:
            self.warn_once(f"{objection}, and is left out. Suffice works on images.")
        return image_tasks

    def _read_frames(self, task: Json) -> list[Frame]:
        if _version(task) in self._frames:
            return self._frames[_version(task)]
        meta = self._api.client.call("tasks.retrieve_data_meta", id=task["id"])
        deleted = set(meta["deleted_frames"])
        first_numbers: dict[str, int] = {}  # by file name
        frames = []
        for number, file in enumerate(meta["frames"]):
            size = file["height"], file["width"]
            first_number = first_numbers.setdefault(file["name"], number)
            frames.append(Frame.of(task["id"], number, file["name"], size, first_number, number in deleted))
        return frames

    def _frames_by_job(self, listed_jobs: Sequence[Json], tasks: Sequence[Json]) -> dict[CvatJob, list[Frame]]:
        """Return the jobs of those tasks, each with its part of the task's frames."""
        tasks_by_id = {task["id"]: task for task in tasks}
        parent_ids = {listed.get("parent_job_id") for listed in listed_jobs}
        frames_by_job = {}
        for listed in listed_jobs:
            task = tasks_by_id.get(listed["task_id"])
            if task is not None:
                job = _parse_job(listed, task, has_replicas=listed["id"] in parent_ids)
                frames_by_job[job] = self._frames[_version(task)][listed["start_frame"] : listed["stop_frame"] + 1]
        return frames_by_job

    def _read_job_frames(self, job: CvatJob, frames: list[Frame]) -> list[JobFrame]:
        known = self._job_frames.get(job)
        if known is not None and [job_frame.frame for job_frame in known] == frames:
            return known
        annotations = self._api.annotations(job.id)
        if annotations["tracks"]:
            self.warn_once(f"Job {job.id}: tracks are not read. Draw shapes.")
        our_label = self._labels.tag
        tags = {tag["frame"]: tag for tag in annotations["tags"] if our_label and tag["label_id"] == our_label["id"]}
        saved_shapes = defaultdict(list)
        for saved in annotations["shapes"]:
            saved_shapes[saved["frame"]].append(saved)
        job_frames = []
        for frame in frames:
            tag = tags.get(frame.number, {})
            values = self._labels.values(tag)
            shapes = self._read_shapes(job, frame, saved_shapes[frame.number], advice.tool_in(values))
            job_frames.append(JobFrame(job, frame, shapes, values, tag.get("id")))
        return job_frames

    def _read_shapes(
        self, job: CvatJob, frame: Frame, saved_shapes: Sequence[Json], advised_tool: Tool | None
    ) -> list[SavedShape]:
        """Read the shapes that have one of the project's classes, and warn of those that cannot be read."""
        shapes = []
        for saved in saved_shapes:
            if saved["label_id"] not in self._labels.classes:
                continue
            if saved["type"] not in FEWEST_COORDINATES:
                self.warn_once(f"Job {job.id}: shapes of type {saved['type']} are not read.")
                continue
            try:
                shapes.append(SavedShape.read(saved, self._labels, self._api.store, frame.size, advised_tool))
            except ValueError as error:
                self.warn_once(f"Job {job.id}: shape {saved['id']} is not read, since {error}.")
        return shapes


def _version(task: Json) -> tuple[int, str]:
    return task["id"], task["updated_date"]


def _full_name(user: Json) -> str:
    return f"{user.get('first_name', '')} {user.get('last_name', '')}".strip()


def _parse_job(job: Json, task: Json, has_replicas: bool) -> CvatJob:
    """Read a job from the server's list.

    Work that was never assigned is taken for the task owner's, except that replicas are always different people's.
    """
    assignee = (job["assignee"] or {}).get("username")
    owner = (task.get("owner") or {}).get("username") if job["type"] == "annotation" else None
    stage, state = job["stage"], job["state"]
    return CvatJob(
        id=job["id"],
        task_id=task["id"],
        type=job["type"],
        assignee=assignee,
        author=assignee or owner or f"job {job['id']}",
        is_new=stage == "annotation" and state == "new",
        is_finished=state == "completed" or (stage != "annotation" and state != "rejected"),
        has_replicas=has_replicas,
        is_replica=job.get("parent_job_id") is not None,
        created=job["created_date"],
        updated=job["updated_date"],
    )
