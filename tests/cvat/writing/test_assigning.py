"""Assigning jobs, on projects in memory whose plans change and whose people work in between."""

from collections import Counter
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from suffice.domain.tasks import Assignment, Task
from suffice_cvat.format.frames import CvatJob, Frame, JobFrame
from suffice_cvat.format.labels import Labels
from suffice_cvat.reading.snapshot import ProjectSnapshot
from suffice_cvat.writing.assigning import JobAssigner

TEAM, IMAGES = ["a", "b", "c", "d"], 7


class Board:
    def __init__(self):
        self.jobs = {}

    def assigner(self, wanted):
        plan = [Assignment(Task(str(n), "", ""), None, n, "box", count, 0) for n, count in enumerate(wanted)]
        return JobAssigner(ProjectSnapshot(Labels(()), self.jobs, [], {}), {}, plan, TEAM, lambda _: 7)

    def change(self, job, advice=None, **changes):
        new = replace(job, **changes)
        job_frames = [replace(s, job=new, advice=s.advice if advice is None else advice(s)) for s in self.jobs.pop(job)]
        self.jobs = dict(sorted((self.jobs | {new: job_frames}).items(), key=lambda entry: entry[0].id))

    def hand_out(self, wanted):
        for target in self.assigner(wanted).targets:
            tools = {
                job_frame: {"tool": "box" if job_frame in target.asked else "skip"}
                for job_frame in self.jobs[target.job]
            }
            self.change(target.job, tools.get, assignee=target.person, author=target.person or "")

    def apply(self, wanted, size):
        self.hand_out(wanted)
        for wave in self.assigner(wanted).new_waves(size, None):
            for planned in (planned for planned in wave.jobs for _ in range(wave.people_per_image)):
                job = CvatJob(len(self.jobs), 1, "replica", None, "", True, False, False, True, "", "")
                frames = (
                    Frame(1, n, "", (1, 1), assignment.task.id, wave=1)
                    for n, assignment in enumerate(planned.assignments)
                )
                self.jobs[job] = [JobFrame(job, frame) for frame in frames]
                assert len(self.jobs[job]) <= size
            self.hand_out(wanted)

    def turns(self):
        return [
            (s.frame.image, job)
            for job, job_frames in self.jobs.items()
            for s in job_frames
            if s.is_waiting or s.is_answer
        ]


PLANS = st.lists(st.integers(0, len(TEAM)), min_size=IMAGES, max_size=IMAGES)
WORK = st.dictionaries(st.integers(0, 12), st.booleans(), max_size=4)  # jobs that are begun, and whether finished


@given(st.lists(st.tuples(PLANS, WORK), min_size=1, max_size=4), st.integers(1, 4))
def test_each_image_gets_its_number_of_different_people_and_a_repeat_changes_nothing(steps, size):
    board = Board()
    for wanted, work in steps:
        fixed = Counter(image for image, job in board.turns() if not job.is_new)
        board.apply(wanted, size)
        turns = board.turns()
        assert len({(image, job.assignee) for image, job in turns}) == len(turns)
        assert Counter(image for image, _ in turns) == fixed | Counter({str(n): c for n, c in enumerate(wanted)})
        jobs = list(board.jobs)
        board.apply(wanted, size)
        assert (board.turns(), list(board.jobs)) == (turns, jobs)
        for job in (job for job in jobs if job.id in work and job.assignee and not job.is_finished):
            board.change(job, is_new=False, is_finished=work[job.id])
