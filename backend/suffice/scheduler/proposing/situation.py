"""Where a round has left a project, as far as the work on its proposals needs to know."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from suffice.consensus.findings import Findings
from suffice.domain.proposals import Source
from suffice.domain.submissions import MarkedObject
from suffice.domain.tasks import Assignment, Task
from suffice.planning.plan import Plan
from suffice.runtime.progress import Track
from suffice.scheduler.proposing.sources import Sources
from suffice.servers.protocol import Project

Chore = Callable[[Track], bool]  # it tells whether it has changed anything that a round goes by
ObjectReader = Callable[[int, int], list[MarkedObject]]  # takes the image's height and width


@dataclass(frozen=True)
class Situation:
    """A project's tasks by what they wait for, and its sources of proposals."""

    project: Project
    sources: Sources
    findings: Mapping[str, Findings]  # by task id
    left_out: Collection[str]  # the people from whom nothing is learned
    finished: Sequence[Task]  # those that a person has answered, in the project's order
    queued: Sequence[Task]  # the funded tasks that have no answer
    upcoming: Sequence[Task]  # those of them that are to have their proposals by now

    @classmethod
    def after(cls, project: Project, plan: Plan, assignments: Sequence[Assignment], sources: Sources) -> "Situation":
        """Return the situation once those assignments are written. A pilot is drawn, since it measures drawing."""
        estimates, sampled = plan.estimates, set(plan.batch.pilot)
        findings = estimates.findings

        def may_be_checked(assignment: Assignment) -> bool:
            task, row = assignment.task, estimates.rows[assignment.task.id]
            is_drawn = estimates.wants_opinions[row] or row in sampled or task.begun or task.prelabels is not None
            return assignment.is_for_one_person and not is_drawn

        queue = [assignment for assignment in assignments if assignment.is_open and not assignment.task.answered]
        upcoming = project.upcoming(list(filter(may_be_checked, queue)), plan.settings)
        return cls(
            project,
            sources,
            findings,
            plan.batch.roster.left_out,
            finished=[task for task in estimates.tasks if task.id in findings and findings[task.id].annotators],
            queued=[assignment.task for assignment in queue],
            upcoming=[assignment.task for assignment in upcoming],
        )

    def predictions(self, source: Source, task: Task) -> ObjectReader | None:
        """Return what reads the objects that a model of the team's has predicted for the task, if it has."""
        if source == "file" and self.sources.detections:
            return self.sources.detections.reader(task.files)
        return self.project.predictions(task) if source == "server" and task.predicted is not None else None
