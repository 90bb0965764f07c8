"""Who is to do what: first in the jobs that exist, and then in new waves. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from suffice.domain.tasks import Assignment
from suffice.tools import Tool
from suffice_cvat.api.records import FollowUpRecord
from suffice_cvat.format.frames import CvatJob, JobFrame
from suffice_cvat.reading.snapshot import ProjectSnapshot

MOST_IMAGES = 1000  # in a wave
MOST_REPLICAS = 11  # CVAT's default limit


@dataclass(frozen=True)
class JobTarget:
    """What a job that nobody has touched should be."""

    job: CvatJob
    person: str | None
    asked: dict[JobFrame, Assignment]  # its other sheets are to be skipped


@dataclass
class PlannedJob:
    """The images of a job to be, and people who could do them all."""

    people: Sequence[str]
    assignments: list[Assignment] = field(default_factory=list)


@dataclass
class Wave:
    is_correction: bool
    people: int  # for each image
    lots: list[PlannedJob] = field(default_factory=list)

    @property
    def images(self) -> int:
        return sum(len(each.assignments) for each in self.lots)

    @property
    def purpose(self) -> str:
        return "corrections" if self.is_correction else f"{self.people} annotator{'s' * (self.people > 1)} an image"


class JobAssigner:
    def __init__(
        self,
        reading: ProjectSnapshot,
        links: Mapping[str, FollowUpRecord],
        assignments: Sequence[Assignment],
        team: Sequence[str],
        price: Callable[[Tool], float],
    ) -> None:
        self._reading, self._links, self._team, self._price = reading, links, team, price
        self._wanted = {each.task.id: each for each in assignments if each.follow_up or each.is_open}
        self._lacking = {key: 1 if each.follow_up else each.annotators for key, each in self._wanted.items()}
        self._seen: dict[tuple[str, str | None], set[str]] = defaultdict(set)  # by image and what it corrects
        self._load: dict[str, float] = defaultdict(float)  # seconds, by person
        self.deals = self._deal()

    def waves(self, job_images: int, supply: float | None) -> list[Wave]:
        """For what the deals leave uncovered, the earliest first.

        With a `supply` of seconds, only people with less than half of that waiting get work, and up to that much.
        """
        load, waves, filling = self._load.copy(), list[Wave](), dict[tuple[bool, int], tuple[Wave, list[PlannedJob]]]()
        people = [each for each in self._team if supply is None or load[each] < supply / 2]
        for image, wanted in self._wanted.items():
            seen = self._seen[image, wanted.follow_up.corrects if wanted.follow_up else None]
            free = [each for each in people if each not in seen and (supply is None or load[each] < supply)]
            if (count := min(self._lacking[image], len(free), MOST_REPLICAS)) < 1:
                continue
            if (kind := (bool(wanted.follow_up), count)) not in filling or filling[kind][0].images == MOST_IMAGES:
                waves.append(Wave(*kind))
                filling[kind] = waves[-1], []
            wave, unfilled = filling[kind]
            if not (lot := next((each for each in unfilled if {*each.people} <= {*free}), None)):
                wave.lots.append(lot := PlannedJob(sorted(free, key=load.__getitem__)[:count]))
                unfilled.append(lot)
            lot.assignments.append(wanted)
            if len(lot.assignments) == job_images:
                unfilled.remove(lot)
            for person in lot.people:
                load[person] += self._price(wanted.tool)
        return waves

    def _deal(self) -> list[JobTarget]:
        """Work that is begun counts first, then what people already have, and then idle sheets are put to use."""
        reading = self._reading
        open_jobs = {job for job in reading.jobs if reading.is_untouched(job) and not job.has_replicas}
        for sheet in reading.sheets:
            if sheet.is_answer:  # perhaps since the plan was made
                self._count(sheet)
            elif sheet.is_skipped:
                self._seen[_subject(sheet)].add(sheet.job.author)
            elif sheet.is_waiting and sheet.job not in open_jobs:
                self._take(sheet, sheet.job.author)

        jobs = sorted(open_jobs, key=lambda job: (job not in reading.current, job.assignee is None, job.id))
        kept = {job: self._fill([s for s in reading.jobs[job] if s.is_waiting], job.assignee) for job in jobs}
        deals = []
        for job in jobs:
            # An editor that is open would go on saying "skip", and would lose unsaved work with its job.
            may_be_open = job in reading.current
            idle = [each for each in reading.jobs[job] if each not in kept[job] and not may_be_open]
            person = job.assignee or self._best_for(idle)
            asked = kept[job] | self._fill(idle, person)
            deals.append(JobTarget(job, person if asked or may_be_open else None, asked))
        return deals

    def _best_for(self, sheets: Sequence[JobFrame]) -> str | None:
        fitting = Counter(person for person in self._team for each in sheets if self._fits(each, person))
        return min(fitting, key=lambda person: (-fitting[person], self._load[person]), default=None)

    def _fill(self, sheets: Sequence[JobFrame], person: str | None) -> dict[JobFrame, Assignment]:
        asked = {}
        for sheet in sheets:
            if person and self._fits(sheet, person):
                asked[sheet] = self._wanted[sheet.frame.image]
                self._take(sheet, person, asked[sheet].tool)
        return asked

    def _fits(self, sheet: JobFrame, person: str) -> bool:
        is_needed = self._serves(sheet) and self._lacking[sheet.frame.image] > 0
        return is_needed and not sheet.frame.is_deleted and person not in self._seen[_subject(sheet)]

    def _serves(self, sheet: JobFrame) -> bool:
        """A follow-up's sheet, once it is filled in, serves that follow-up alone."""
        if not (wanted := self._wanted.get(sheet.frame.image)):
            return False
        follow_up = wanted.follow_up
        if not follow_up or sheet.frame.corrects != follow_up.corrects:
            return not follow_up and not sheet.frame.corrects
        link = self._links.get(sheet.id)
        is_blank = not (sheet.shapes or sheet.is_answer)
        return is_blank or (link is not None and link.follow_up == follow_up)

    def _count(self, answer: JobFrame) -> None:
        """A correction is no opinion, and bars nobody from the next one."""
        seen = self._seen[_subject(answer)]
        if self._serves(answer) and answer.job.author not in seen:
            self._lacking[answer.frame.image] -= 1
        if not answer.frame.corrects:
            seen.add(answer.job.author)

    def _take(self, sheet: JobFrame, person: str, tool: Tool | None = None) -> None:
        self._seen[_subject(sheet)].add(person)
        self._load[person] += self._price(tool or sheet.tool or "box")
        if (wanted := self._wanted.get(sheet.frame.image)) and bool(wanted.follow_up) == bool(sheet.frame.corrects):
            self._lacking[sheet.frame.image] -= 1


def _subject(sheet: JobFrame) -> tuple[str, str | None]:
    return sheet.frame.image, sheet.frame.corrects
