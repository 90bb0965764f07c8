"""What one task's answers show, in a form small enough to keep for every task."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

import numpy as np

from suffice.consensus.matching import match
from suffice.consensus.sightings import Look, Site, line_up
from suffice.consensus.verdict import Verdict, Votes, decide, ground_truth
from suffice.domain.reviews import Review
from suffice.domain.submissions import Region, Submission
from suffice.imaging.patches import Patch, overlaps
from suffice.schemas import stored
from suffice.settings import Kind
from suffice.tools import Tool


@stored("answer", "region", "label", "tool", "confidence", "chance", "author")
@dataclass(frozen=True)
class BestMask:
    """The most trusted mask of one object."""

    answer: str
    region: str
    label: str | None
    tool: Tool
    confidence: float | None  # None where a hand drew or changed it
    chance: float | None = None  # as in a `Region`
    author: str = ""


@stored(
    "objects",
    "annotators",
    "first_classes",
    "has_truth",
    "agreement",
    "class_agreement",
    "first_two_differ",
    "is_undecided",
    "disputes",
    "surprise",
    "looks",
    "sites",
    "review",
    "truth_by",
)
@dataclass(frozen=True)
class Findings:
    """What the scheduler needs to know of a task's answers: the best masks, and how far the people agree."""

    objects: tuple[BestMask, ...]
    annotators: tuple[str, ...] = ()  # oldest answer first
    first_classes: tuple[str, ...] = ()  # those of the first answer
    has_truth: bool = False
    agreement: tuple[float, ...] = ()  # of each pair of people, as `combinations` orders them
    class_agreement: tuple[tuple[str | None, float], ...] = ()  # for each object that anyone drew
    first_two_differ: bool = False  # in an object or its class
    is_undecided: bool = False  # some object has no majority either way, or only the last person saw it
    disputes: tuple[str, ...] = ()  # in words
    surprise: float | None = None  # how far the first answer is from what the model expected
    looks: tuple[Look, ...] = ()
    sites: tuple[Site, ...] = ()
    review: Review | None = None  # the first that anyone has answered
    truth_by: int | None = None  # the place of the ground truth among the `annotators`

    def agreement_of(self, person: int) -> float | None:
        """Return one person's mean agreement with the others, or with the ground truth, which is not scored itself."""
        if person == self.truth_by:
            return None
        pairs = combinations(range(len(self.annotators)), 2)
        judges = {person, person if self.truth_by is None else self.truth_by}
        values = [value for pair, value in zip(pairs, self.agreement, strict=True) if judges <= set(pair)]
        return fmean(values) if values else None


def examine(submissions: Sequence[Submission], kind: Kind, surprise: float | None = None) -> Findings:
    """Compare a task's answers with one another. Their sketches must already have become regions."""
    verdict = decide(submissions, kind)
    people = [submission for submission in submissions if submission.is_human]
    objects = _drawn_objects(people, kind)
    pairs = list(combinations(range(len(people)), 2))
    # For each object, the agreement of every pair of people of whom at least one drew it.
    by_object = [{pair: _agreement(votes, *pair, kind) for pair in pairs if votes.keys() & pair} for votes in objects]

    agreement = []
    for pair in pairs:
        values = [by_pair[pair] for by_pair in by_object if pair in by_pair]
        agreement.append(round(fmean(values or [1]), 4))
    class_agreement = []
    for votes, by_pair in zip(objects, by_object, strict=True):
        if by_pair:
            labels = dict.fromkeys(region.label for region in votes.values())
            class_agreement += [(label, round(fmean(by_pair.values()), 4)) for label in labels]

    first_regions = people[0].regions if people else []
    authors = {person.id: person.annotator for person in people}
    return replace(
        lined_up(people, kind),
        objects=tuple(
            _best(found.region, authors) for found in verdict.objects if found.is_chosen or kind == "foreground"
        ),
        annotators=tuple(submission.annotator for submission in people),
        first_classes=tuple(sorted({region.label for region in first_regions if region.label})),
        agreement=tuple(agreement),
        class_agreement=tuple(class_agreement),
        first_two_differ=any(by_pair.get((0, 1)) == 0 for by_pair in by_object),
        is_undecided=any(_is_undecided(votes, len(people)) for votes in objects),
        disputes=_in_words(verdict, has_unshared_object=any(len(votes) < len(people) for votes in objects)),
        surprise=surprise,
        truth_by=ground_truth(people),
    )


def lined_up(submissions: Sequence[Submission], kind: Kind) -> Findings:
    """Return only the findings from which quality is measured."""
    people = [submission for submission in submissions if submission.is_human]
    looks, sites = line_up(people, kind)
    review = next((step.review for person in people for step in person.steps if step.review), None)
    return Findings((), has_truth=ground_truth(people) is not None, looks=looks, sites=sites, review=review)


def _best(region: Region, authors: Mapping[str, str]) -> BestMask:
    author = region.author or authors.get(region.origin[0], "")
    return BestMask(*region.origin, region.label, region.tool, region.confidence, region.chance, author)


def _drawn_objects(people: Sequence[Submission], kind: Kind) -> list[Votes]:
    """Return each object with the regions that people drew for it.

    A foreground project has one: whatever each person took for the main object.
    """
    if kind == "foreground":
        wholes = {
            person: Region(Patch.union([region.patch for region in submission.regions]), submission.regions[0].label)
            for person, submission in enumerate(people)
            if submission.regions
        }
        return [wholes] if wholes else []
    drawn = [(person, region) for person, submission in enumerate(people) for region in submission.regions]
    groups = match([region for _, region in drawn], [person for person, _ in drawn]) if drawn else []
    return [dict(drawn[index] for index in group) for group in groups]


def _agreement(votes: Votes, first: int, second: int, kind: Kind) -> float:
    """Return the IoU of two people's masks, or 0 if one of them missed the object or gave an instance another class."""
    if first not in votes or second not in votes:
        return 0
    labels = {votes[first].label, votes[second].label} - {None}
    if len(labels) > 1 and kind == "instances":
        return 0
    shared, areas = overlaps([votes[first].patch, votes[second].patch])
    return float(shared[0, 1] / (np.sum(areas) - shared[0, 1]))


def _is_undecided(votes: Votes, people: int) -> bool:
    """Tell whether an object has no majority either way, or was seen only by the last of several people."""
    if people < 2:
        return False
    support = max(Counter(region.label for region in votes.values()).values())
    return support <= people / 2 <= len(votes) or set(votes) == {people - 1}


def _in_words(verdict: Verdict, has_unshared_object: bool) -> tuple[str, ...]:
    """Return a phrase for each thing on which the people disagree."""
    words = []
    if verdict.interpretations > 1:
        words.append(f"{verdict.interpretations} interpretations")
    words += [f"{label or 'an object'} missed by {count}" for label, count in verdict.missed]
    words += [" or ".join(classes) for classes in verdict.conflicts]
    if has_unshared_object and not words:
        words.append("outlines differ")
    return tuple(words)
