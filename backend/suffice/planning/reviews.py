"""Which answers could be reviewed, what that would mend, and who may do it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from suffice.domain.reviews import Review
from suffice.domain.tasks import FollowUp, Task
from suffice.measure.risks import Risks
from suffice.planning.demand import Demand, Reviewable
from suffice.planning.estimates import Estimates
from suffice.store.applied_plan import Work
from suffice.store.follow_up_log import WHOLE, Origin
from suffice.tools import CHECK

LEAST_MENDED = 0.25  # the mistakes that a review is expected to remove, below which it is not worth a task
MOST_REVIEWS = 2  # of one task


@dataclass(frozen=True)
class Reviews:
    """The reviews that could be asked for now, by task row."""

    estimates: Estimates
    follow_ups: dict[int, FollowUp]
    mended: dict[int, float]  # the mistakes that each is expected to remove
    ordered: list[int]  # the rows of those that the lead has asked for, the most useful first

    @classmethod
    def of(cls, estimates: Estimates, declined: Collection[Origin]) -> "Reviews":
        follow_ups, mended, ordered = {}, {}, []
        is_instances, roster = estimates.settings.kind == "instances", estimates.batch.roster
        is_wanted = is_instances or roster.rechecked or roster.tasks
        for key, risks in estimates.measurement.risks.items() if is_wanted else ():
            row, claims = estimates.rows[key], estimates.measurement.claims[key]
            task = estimates.tasks[row]
            if claims.first is None or claims.findings.has_truth or not estimates.batch.forecasts.is_readable[row]:
                continue
            first, reviews = claims.findings.looks[claims.first], [sent for sent in task.follow_ups if sent.review]
            done = sum(sent.is_done for sent in reviews)
            if (first.answer, WHOLE) in declined or done >= MOST_REVIEWS:
                continue
            review, noticed = _review(estimates, task, risks if is_instances else Risks())
            if any(look.role == "review" and review.admits(look.person) for look in claims.findings.looks):
                continue  # nobody else is left, and they would see what they saw before
            is_ordered = (first.person in roster.rechecked or key in roster.tasks) and not done
            gain = is_instances * risks.mended(noticed)
            follow_up = next(
                (replace(sent, id="", answers=()) for sent in reversed(reviews) if _holds(sent, task, estimates)),
                FollowUp(first.answer, (), review=review),
            )
            if (is_ordered or gain >= LEAST_MENDED) and estimates.can_be_done(task, follow_up):
                follow_ups[row], mended[row] = follow_up, gain
                ordered += [row] * is_ordered
        return cls(estimates, follow_ups, mended, sorted(ordered, key=lambda row: -mended[row]))

    def without(self, rows: Collection[int]) -> "Reviews":
        follow_ups = {row: follow_up for row, follow_up in self.follow_ups.items() if row not in rows}
        return replace(self, follow_ups=follow_ups, ordered=[row for row in self.ordered if row not in rows])

    def holds(self, row: int, follow_up: FollowUp) -> bool:
        """Tell whether a review that is waiting can stay as it is."""
        task = self.estimates.tasks[row]
        return any(sent == follow_up and _holds(sent, task, self.estimates) for sent in task.follow_ups) or (
            self.follow_ups.get(row) == follow_up
        )

    @property
    def on_offer(self) -> Reviewable:
        """Return their gains and prices for a strategy. A mistake that is removed is worth a mask's IoU."""
        price, quality = self.estimates.prices.of_follow_up, self.estimates.settings.quality
        gains = np.array([quality * self.mended[row] for row in self.follow_ups])
        return Reviewable(gains, np.array(list(map(price, self.follow_ups.values()))))

    def offered_in(self, demand: Demand) -> Demand:
        """Return the demand with these reviews. Each takes the place of opinions, which mend less for their time."""
        most = demand.most.copy()
        most[list(self.follow_ups)] = demand.fewest[list(self.follow_ups)]
        return replace(demand, most=most, reviews=self.on_offer)

    def best_first(self, is_chosen: np.ndarray | None = None) -> dict[int, FollowUp]:
        """Return all, or those that a strategy has chosen from `on_offer`, the most useful for its time first."""
        rows, offer = list(self.follow_ups), self.on_offer
        places = np.arange(len(rows)) if is_chosen is None else np.flatnonzero(is_chosen)
        ranked = sorted(places, key=lambda place: -offer.gains[place] / offer.seconds[place])
        return {rows[place]: self.follow_ups[rows[place]] for place in ranked}

    def work(self, row: int) -> Work:
        task = self.estimates.tasks[row]
        return Work(task.id, CHECK.name, task.answered, self.follow_ups[row])

    def due_by(self, progress: float, waiting: Iterable[FollowUp], spare: float) -> float:
        """Return the seconds for new reviews. They keep in step with the work, since later answers need some too.

        Only half of what is due is out at once, so that its findings can direct the rest.
        """
        estimates = self.estimates
        done = (each for task in estimates.tasks for sent in task.follow_ups if sent.review for each in sent.answers)
        taken = sum(estimates.charges.get(answer.id, 0) for answer in done)
        out = sum(estimates.prices.of_follow_up(follow_up) for follow_up in waiting if follow_up.review)
        due, dearest = progress * (taken + out + spare) - taken, self.on_offer.seconds.max()
        return float(min(due, max(due / 2, dearest)) - out)


def _review(estimates: Estimates, task: Task, risks: Risks) -> tuple[Review, float]:
    """Return a review of the task, and the share of the unmarked mistakes that its reviewer is likely to notice."""
    measurement, roster = estimates.measurement, estimates.batch.roster
    claims, mistakes = measurement.claims[task.id], measurement.evidence.trust.mistakes
    looks, size = claims.findings.looks, claims.proposals.size if claims.proposals else (0, 0)
    author = looks[claims.first or 0].person
    review = Review(
        objects=len(claims.findings.objects),
        size=size if risks.missing else (0, 0),
        suspicions=risks.suspicions,
        missing=risks.missing if claims.proposals else (),
        was_screened=any(search.is_screened for search, _ in claims.searches),
        barred=roster.left_out,
        reviewers=roster.reviewers,
    )
    # Each further group is barred as long as that leaves someone. Its author is, even if no named reviewer is left.
    if estimates.team - len(roster.left_out) > 1:
        review = replace(review, barred=tuple(sorted({*review.barred, author})))
    for unfit in set(measurement.concerns), mistakes.confusions.confusers, {look.person for look in looks}:
        stricter = replace(review, barred=tuple(sorted({*review.barred, *unfit})))
        review = stricter if stricter.free(estimates.team, ()) > 0 else review

    # People do not see their own mistakes, unless they are marked.
    able = [person for person in estimates.people if review.admits(person)] or [""]
    noticed = mistakes.attention * float(np.mean([mistakes.finds(person) * (person != author) for person in able]))
    return replace(review, unmarked=round(noticed * risks.unseen, 1)), noticed


def _holds(sent: FollowUp, task: Task, estimates: Estimates) -> bool:
    """Tell whether a review that the server has is still to be done, on the same answer and by the same people."""
    found, review = estimates.findings.get(task.id), sent.review
    if not (found and review) or sent.is_done or found.has_truth:
        return False
    regions = {seen.region for site in found.sites for seen in site.sightings if seen}
    roster = estimates.batch.roster
    return (
        any(look.answer == sent.corrects for look in found.looks)
        and all(suspicion.region in regions for suspicion in review.suspicions)
        and review.reviewers == roster.reviewers
        and set(roster.left_out) <= set(review.barred)
    )
