"""Running the teams on several sets and seeds, and summing up how true the measured quality was."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from suffice.consensus.findings import lined_up
from suffice.domain.budget import Budget
from suffice.domain.forecasts import ChanceScale
from suffice.domain.prices import Prices
from suffice.domain.submissions import FinishedImage
from suffice.evaluate.instances.annotator import Annotator
from suffice.evaluate.instances.course import Course
from suffice.evaluate.teams import people
from suffice.evaluate.teams.project import TeamProject
from suffice.evaluate.teams.work import TRUTH, ImageWork, Score
from suffice.measure.claims import TaskClaims
from suffice.measure.draws import Range
from suffice.measure.evidence import Evidence
from suffice.measure.figures import Quality
from suffice.measure.trust import Trust
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.tools import BOX, CHECK
from suffice.workspace import Workspace

FOR_CHECKING = 0.15  # of the budget
PROJECT = {"kind": "instances", "strategy": "joint", "annotators": 3, "propose": True, "quality_share": FOR_CHECKING}
SOON = 30  # answers, within which a poor annotator should be named
REASONS = {people.CARELESS: "misses", people.CONFUSED: "confuses"}

Row = dict[str, object]


@dataclass(frozen=True)
class Run:
    """One project, from its first answer to the end of its budget."""

    dataset: str
    measured: Range | None
    true: float
    forecast: float  # the mean confidence, which is all that could be said without checks
    named: dict[str, int | None]  # by poor annotator: their answers when they were named for the right reason
    is_anyone_wronged: bool  # by a warning that does not fit them
    checking: float  # the share of the time that went into gold, opinions and reviews
    mistakes: float  # the missed and misclassed objects in the first answers
    left: float  # in the end
    left_by_opinions: float  # had as much time gone into second opinions at random
    left_at_best: float  # or into flawless reviews of the answers where they truly pay best

    @classmethod
    def of(
        cls,
        course: Course,
        team: Sequence[Annotator],
        seed: int,
        settings: Settings,
        scale: ChanceScale,
        is_drawn: bool,
    ) -> "Run":
        project = TeamProject(course, team, settings, scale, seed, is_drawn)
        project.simulation.run(Budget(_first_answers(project) / (1 - FOR_CHECKING)))
        course.save()
        estimates = project.simulation.plan(None).estimates
        images = [image for image in project.images if image.answers]
        firsts = [image.first_answer() for image in images]
        checking = sum(project.seconds[purpose] for purpose in ("gold", "opinions", "reviews"))
        before, after = (_score(each, estimates.measurement.evidence.trust) for each in (firsts, images))
        by_opinions = _with_opinions(firsts, team, checking, seed)
        return cls(
            dataset=course.name,
            measured=Quality.of(estimates.measurement.draws, "instances", estimates.prices).overall,
            true=after.quality,
            forecast=fmean(mask.confidence or 1 for found in estimates.findings.values() for mask in found.objects),
            named={
                each.name: project.warned.get((each.name, REASONS[each.name])) for each in team if each.name in REASONS
            },
            is_anyone_wronged=any(REASONS.get(person) != kind for person, kind in project.warned),
            checking=checking / project.seconds.total(),
            mistakes=before.missed + before.misnamed,
            left=after.missed + after.misnamed,
            left_by_opinions=by_opinions.missed + by_opinions.misnamed,
            left_at_best=_left_at_best(firsts, Prices.assumed(settings), checking),
        )


def runs(
    sets: Mapping[str, Sequence[FinishedImage]],
    seeds: int,
    is_drawn: bool,
    workspace: Workspace,
    settings: Settings,
    track: Track,
) -> Iterator[tuple[Run, Run]]:
    """Yield a run by the poor team and one by the careful team, for each set and seed.

    A set's proposer is learned once, from the poor team. The seeds vary the slips, the gold tasks and who does what.
    """
    settings = settings.updated(PROJECT)
    scale, prices = workspace.models(settings).forecaster.scale(settings), Prices.assumed(settings)
    for name, images in sets.items():
        course = Course.record(name, images, 0, workspace, settings, track, people.poor_team(images, prices, 0))
        for seed in track(range(seeds), f"Replaying {name}", seeds):
            yield (
                Run.of(course, people.poor_team(images, prices, seed), seed, settings, scale, is_drawn),
                Run.of(course, people.careful_team(prices, seed), seed, settings, scale, is_drawn),
            )


def tables(found: Sequence[tuple[Run, Run]]) -> dict[str, list[Row]]:
    """Return by title the tables, each with a row for each set and one for all."""
    groups = {run.dataset: [pair for pair in found if pair[0].dataset == run.dataset] for run, _ in found}
    groups["all sets"] = list(found)
    rows = {"measured quality": _measured, "warnings": _warnings, "mistakes mended": _mended}
    return {
        title: [{"set": name, **row(*map(list, zip(*pairs, strict=True)))} for name, pairs in groups.items()]
        for title, row in rows.items()
    }


def _measured(poor: list[Run], _: list[Run]) -> Row:
    measured = [(run.measured, run.true) for run in poor if run.measured]
    return {
        "runs": len(poor),
        "with_a_figure": len(measured),
        "true": _mean([run.true for run in poor]),
        "error": _mean([abs(figure.value - true) for figure, true in measured]),
        "bias": _mean([figure.value - true for figure, true in measured]),
        "in_range": _mean([figure.low <= true <= figure.high for figure, true in measured]),
        "range_width": _mean([figure.high - figure.low for figure, _ in measured]),
        "error_of_confidence": _mean([abs(run.forecast - run.true) for run in poor]),
    }


def _warnings(poor: list[Run], careful: list[Run]) -> Row:
    def is_soon(answers: int | None) -> bool:
        return answers is not None and answers <= SOON

    return {
        **{f"{name}_named": _mean([is_soon(run.named[name]) for run in poor if name in run.named]) for name in REASONS},
        "both_named": _mean([all(map(is_soon, run.named.values())) for run in poor]),
        "both_by_the_end": _mean([None not in run.named.values() for run in poor]),
        "wrong_warning": _mean([run.is_anyone_wronged for run in poor]),
        "in_a_careful_team": _mean([run.is_anyone_wronged for run in careful]),
    }


def _mended(poor: list[Run], _: list[Run]) -> Row:
    return {
        "time_for_checking": _mean([run.checking for run in poor]),
        "suffice": _mean([1 - run.left / run.mistakes for run in poor if run.mistakes]),
        "random_opinions": _mean([1 - run.left_by_opinions / run.mistakes for run in poor if run.mistakes]),
        "perfect_knowledge": _mean([1 - run.left_at_best / run.mistakes for run in poor if run.mistakes]),
    }


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 3) if values else None


def _first_answers(project: TeamProject) -> float:
    """Return the seconds that the team would take for a first answer to each task, taking turns."""
    total, prices = 0.0, Prices.assumed(project.settings).of_checks
    for row, image in enumerate(project.images):
        offer = None if project.is_drawn else project.course.offer(row, row, prices)
        shown = project.course.shown(row, offer[0].from_chance(prices.likely_chance) if offer else None)
        if not image.answers:
            total += project.team[row % len(project.team)].answer(image.scene, CHECK.name, shown).answer.seconds or 0
    return total


def _score(images: Sequence[ImageWork], trust: Trust) -> Score:
    return Score.total(image.score(trust) for image in images)


def _left_at_best(firsts: Sequence[ImageWork], prices: Prices, seconds: float) -> float:
    """Count the mistakes that outlast so many seconds of reviews, if every mistake is known beforehand and mended."""

    def price(score: Score) -> float:
        mending = prices.per_object(BOX.name) * score.missed + prices.per_object(CHECK.name) * score.misnamed
        return prices.overhead + prices.glance * (score.objects - score.missed) + mending

    left, scores = 0.0, [image.score(Trust()) for image in firsts]
    for score in sorted(scores, key=lambda score: -(score.missed + score.misnamed) / price(score)):
        if price(score) <= seconds:
            seconds -= price(score)
        else:
            left += score.missed + score.misnamed
    return left


def _with_opinions(firsts: Sequence[ImageWork], team: Sequence[Annotator], seconds: float, seed: int) -> Score:
    """Spend so many seconds on second opinions at random, and fuse them with the weights that they give."""
    images, random = [image.first_answer() for image in firsts], firsts[0].scene.random("opinions", seed)
    for image in (images[place] for place in random.permutation(len(images))):
        (((author, _, _),),) = image.answers.values()
        others = [person for person in team if person.name != author]
        if seconds > 0 and author != TRUTH:
            person = others[random.integers(len(others))]
            visit = person.answer(image.scene, BOX.name, attempt=1)
            image.answers["opinion"] = [(person.name, visit.marks, None)]
            seconds -= visit.answer.seconds or 0
    compared = (TaskClaims(lined_up(image.submissions(), "instances")) for image in images if len(image.answers) > 1)
    return _score(images, Evidence.of(compared).trust)
