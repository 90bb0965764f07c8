"""Deciding who is to do what: first in the jobs that exist, and then in new waves. Nothing here does I/O."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from suffice.domain.tasks import Assignment
from suffice.tools import TOOLS, Tool
from suffice_cvat.api.records import FollowUpRecord
from suffice_cvat.format.frames import CvatJob, JobFrame
from suffice_cvat.reading.snapshot import ProjectSnapshot

MOST_IMAGES = 1000  # in a wave
MOST_REPLICAS = 11  # CVAT's default limit

Subject = tuple[str, str | None]  # an image and, for a follow-up, the id of the answer that it corrects


@dataclass(frozen=True)
class JobTarget:
    """What a job that nobody has touched should become."""

    job: CvatJob
    person: str | None
    asked: dict[JobFrame, Assignment]  # its other frames are to be skipped


@dataclass
class PlannedJob:
    """The images of a job that is yet to be created, and people who could do them all."""

    people: Sequence[str]
    assignments: list[Assignment] = field(default_factory=list)


@dataclass
class Wave:
    """A CVAT task that is yet to be created. It holds follow-ups, or images that need equally many people."""

    is_correction: bool
    people_per_image: int
    jobs: list[PlannedJob] = field(default_factory=list)

    @property
    def assignments(self) -> list[Assignment]:
        return [assignment for job in self.jobs for assignment in job.assignments]

    @property
    def image_count(self) -> int:
        return sum(len(job.assignments) for job in self.jobs)

    @property
    def purpose(self) -> str:
        """Return the words that end the task's name."""
        if self.is_correction:
            return "corrections"
        if self.people_per_image == 1:
            return "1 annotator an image"
        return f"{self.people_per_image} annotators an image"


class _WavePacker:
    """Packs assignments into jobs of at most `job_images`, and those into waves, in the order in which they come."""

    def __init__(self, job_images: int) -> None:
        self._job_images = job_images
        self.waves: list[Wave] = []
        # The wave that is being filled, with its jobs that have room, by `is_correction` and `people_per_image`.
        self._filling: dict[tuple[bool, int], tuple[Wave, list[PlannedJob]]] = {}

    def add(self, assignment: Assignment, people_needed: int, free_people: Sequence[str]) -> PlannedJob:
        """Put the assignment into a job whose people are all free, or else into a new one for the first who are."""
        kind = assignment.follow_up is not None, people_needed
        if kind not in self._filling or self._filling[kind][0].image_count == MOST_IMAGES:
            self.waves.append(Wave(*kind))
            self._filling[kind] = self.waves[-1], []
        wave, jobs_with_room = self._filling[kind]
        job = next((job for job in jobs_with_room if set(job.people) <= set(free_people)), None)
        if job is None:
            job = PlannedJob(free_people[:people_needed])
            wave.jobs.append(job)
            jobs_with_room.append(job)
        job.assignments.append(assignment)
        if len(job.assignments) == self._job_images:
            jobs_with_room.remove(job)
        return job


class JobAssigner:
    """Covers a plan with a project's jobs, so that each image gets its number of different people.

    `targets` says what each untouched job should become, and `new_waves` covers the rest of the plan.
    """

    def __init__(
        self,
        snapshot: ProjectSnapshot,
        follow_up_records: Mapping[str, FollowUpRecord],
        assignments: Sequence[Assignment],
        team: Sequence[str],
        seconds_per_image: Callable[[Tool], float],
    ) -> None:
        self._snapshot = snapshot
        self._follow_up_records = follow_up_records
        self._team = team
        self._seconds_per_image = seconds_per_image
        self._wanted = {
            assignment.task.id: assignment for assignment in assignments if assignment.follow_up or assignment.is_open
        }
        self._people_lacking = {
            image: 1 if assignment.follow_up else assignment.annotators for image, assignment in self._wanted.items()
        }
        # An image whose frame was deleted for all replicas goes to one person at a time, to show who does not want it.
        self._unshared = {each.frame.image for each in snapshot.job_frames if each.is_deleted_for_replicas}
        self._seen_by: dict[Subject, set[str]] = defaultdict(set)
        self._waiting_seconds: dict[str, float] = defaultdict(float)  # by person
        untouched_jobs = {job for job in snapshot.jobs if snapshot.is_untouched(job) and not job.has_replicas}
        self._count_fixed_work(untouched_jobs)
        self.targets = self._choose_targets(untouched_jobs)

    def new_waves(self, job_images: int, supply_seconds: float | None) -> list[Wave]:
        """Return waves for what the targets leave uncovered, the earliest in the plan first.

        With `supply_seconds`, only people with less than half of that waiting get work, and up to that much.
        """
        waiting_seconds = self._waiting_seconds.copy()
        limit = float("inf") if supply_seconds is None else supply_seconds
        people = [person for person in self._team if waiting_seconds[person] < limit / 2]
        packer = _WavePacker(job_images)
        for image, assignment in self._wanted.items():
            seen_by = self._seen_by[image, assignment.follow_up.corrects if assignment.follow_up else None]
            free_people = [person for person in people if person not in seen_by and waiting_seconds[person] < limit]
            free_people = [person for person in free_people if _admits(assignment, person)]
            most_people = 1 if image in self._unshared else MOST_REPLICAS
            people_needed = min(self._people_lacking[image], len(free_people), most_people)
            if people_needed < 1:
                continue
            job = packer.add(assignment, people_needed, sorted(free_people, key=waiting_seconds.__getitem__))
            for person in job.people:
                waiting_seconds[person] += self._seconds_per_image(assignment.tool)
        return packer.waves

    def _count_fixed_work(self, untouched_jobs: set[CvatJob]) -> None:
        """Count what can no longer be changed: answers, skips, and the frames that wait in jobs that are begun."""
        for job_frame in self._snapshot.job_frames:
            if job_frame.is_answer:  # perhaps since the plan was made
                self._count_answer(job_frame)
            elif job_frame.is_skipped:
                self._seen_by[_subject(job_frame)].add(job_frame.job.author)
            elif job_frame.is_waiting and job_frame.job not in untouched_jobs:
                self._count_waiting(job_frame, job_frame.job.author, job_frame.tool or TOOLS.quickest.name)

    def _choose_targets(self, untouched_jobs: set[CvatJob]) -> list[JobTarget]:
        """Let people keep what they are asked for and is still wanted, and then put idle frames to use."""
        frames_by_job, in_hand = self._snapshot.jobs, self._snapshot.jobs_in_hand
        jobs = sorted(untouched_jobs, key=lambda job: (job not in in_hand, job.assignee is None, job.id))
        kept = {}
        for job in jobs:
            waiting = [job_frame for job_frame in frames_by_job[job] if job_frame.is_waiting]
            kept[job] = self._ask(job.assignee, waiting)
        targets = []
        for job in jobs:
            if job in in_hand:
                # An editor that is open would go on saying "skip", and would lose unsaved work with its job.
                targets.append(JobTarget(job, job.assignee, kept[job]))
                continue
            idle = [job_frame for job_frame in frames_by_job[job] if job_frame not in kept[job]]
            person = job.assignee or self._best_person_for(idle)
            asked = kept[job] | self._ask(person, idle)
            targets.append(JobTarget(job, person if asked else None, asked))
        return targets

    def _best_person_for(self, job_frames: Sequence[JobFrame]) -> str | None:
        """Return who may be asked for the most of these frames, and of several such people the least busy."""
        counts = Counter(
            person for person in self._team for job_frame in job_frames if self._may_ask(person, job_frame)
        )
        return min(counts, key=lambda person: (-counts[person], self._waiting_seconds[person]), default=None)

    def _ask(self, person: str | None, job_frames: Sequence[JobFrame]) -> dict[JobFrame, Assignment]:
        """Count on the person for each of these frames that they may be asked for, and return those."""
        asked = {}
        for job_frame in job_frames:
            if person and self._may_ask(person, job_frame):
                asked[job_frame] = self._wanted[job_frame.frame.image]
                self._count_waiting(job_frame, person, asked[job_frame].tool)
        return asked

    def _may_ask(self, person: str, job_frame: JobFrame) -> bool:
        is_needed = self._serves_plan(job_frame) and self._people_lacking[job_frame.frame.image] > 0
        is_needed = is_needed and _admits(self._wanted[job_frame.frame.image], person)
        return is_needed and not job_frame.frame.is_deleted and person not in self._seen_by[_subject(job_frame)]

    def _serves_plan(self, job_frame: JobFrame) -> bool:
        """Tell whether the frame is of the kind that the plan wants for its image.

        A follow-up's frame, once it is filled in, serves that follow-up alone.
        """
        assignment = self._wanted.get(job_frame.frame.image)
        if assignment is None:
            return False
        if assignment.follow_up is None:
            return not job_frame.frame.corrects
        if job_frame.frame.corrects != assignment.follow_up.corrects:
            return False
        if not job_frame.shapes and not job_frame.is_answer:
            return True
        record = self._follow_up_records.get(job_frame.id)
        return record is not None and record.follow_up == assignment.follow_up

    def _count_answer(self, job_frame: JobFrame) -> None:
        """Count an answer towards the plan. A correction is no opinion, and bars nobody from the next one."""
        seen_by = self._seen_by[_subject(job_frame)]
        if self._serves_plan(job_frame) and job_frame.job.author not in seen_by:
            image = job_frame.frame.image
            self._people_lacking[image] -= _admits(self._wanted[image], job_frame.job.author)
        if not job_frame.frame.corrects:
            seen_by.add(job_frame.job.author)

    def _count_waiting(self, job_frame: JobFrame, person: str, tool: Tool) -> None:
        """Count a frame that waits for that person towards their workload, and towards the plan."""
        self._seen_by[_subject(job_frame)].add(person)
        self._waiting_seconds[person] += self._seconds_per_image(tool)
        assignment = self._wanted.get(job_frame.frame.image)
        if assignment and bool(assignment.follow_up) == bool(job_frame.frame.corrects):
            self._people_lacking[job_frame.frame.image] -= 1


def _admits(assignment: Assignment, person: str) -> bool:
    return assignment.follow_up is None or assignment.follow_up.admits(person)


def _subject(job_frame: JobFrame) -> Subject:
    return job_frame.frame.image, job_frame.frame.corrects
