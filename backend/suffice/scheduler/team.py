"""A project's people: their records, and what the lead has decided about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from suffice.measure.people import Profile, profiles
from suffice.planning.estimates import Estimates
from suffice.schemas import stored
from suffice.servers.protocol import Project


@stored("people", "reviewers", "rechecked", "left_out", "uncounted_reviews", "routes_work")
@dataclass(frozen=True)
class Team:
    """The lists have people's names."""

    people: list[Profile] = field(default_factory=list)
    reviewers: list[str] = field(default_factory=list)
    rechecked: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    uncounted_reviews: int = 0  # by people whom they were not for
    routes_work: bool = True  # whether the server can hand a review to one person

    @classmethod
    def of(cls, project: Project, estimates: Estimates, names: dict[str, str]) -> "Team":
        roster, tasks = estimates.batch.roster, estimates.tasks
        if not names.keys() >= {*roster.reviewers, *roster.rechecked, *roster.left_out}:
            names = {person: called[0] for person, called in project.accounts().items()} | names
        answers = [answer for task in tasks for answer in task.answers if not answer.is_truth]
        reviews = ((sent, answer) for task in tasks for sent in task.follow_ups for answer in sent.answers)

        def named(people: Sequence[str]) -> list[str]:
            return [names.get(person, person) for person in people]

        return cls(
            profiles(estimates.measurement.draws, names, answers),
            named(roster.reviewers),
            named(roster.rechecked),
            named(roster.left_out),
            uncounted_reviews=sum(not (answer.skipped or sent.admits(answer.annotator)) for sent, answer in reviews),
            routes_work=project.routes_work,
        )
