"""What one task's answers show, in a form small enough to keep for every task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from suffice.consensus.matching import match
from suffice.consensus.verdict import Verdict, decide, ground_truth
from suffice.domain.submissions import Region, Submission
from suffice.imaging.patches import Patch, overlaps
from suffice.schemas import stored
from suffice.settings import Kind
from suffice.tools import Tool

Sighting = dict[int, Region]  # one object, by person


@stored("answer", "region", "label", "tool", "confidence")
@dataclass(frozen=True)
class BestMask:
    """The most trusted mask of one object."""

    answer: str
    region: str
    label: str | None
    tool: Tool
    confidence: float | None  # None where a hand drew or changed it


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
)
@dataclass(frozen=True)
class Findings:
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

    def agreement_of(self, person: int) -> float | None:
        pairs = zip(combinations(range(len(self.annotators)), 2), self.agreement, strict=True)
        return fmean(found) if (found := [value for pair, value in pairs if person in pair]) else None


def examine(submissions: Sequence[Submission], kind: Kind, surprise: float | None = None) -> Findings:
    """Sketches must have become regions."""
    verdict, people = decide(submissions, kind), [each for each in submissions if each.is_human]
    sightings, count = _sightings(people, kind), len(people)
    pairs = list(combinations(range(count), 2))
    scores = [{pair: _agreement(each, *pair, kind) for pair in pairs if each.keys() & pair} for each in sightings]
    support = [max(Counter(region.label for region in each.values()).values()) for each in sightings]
    return Findings(
        objects=tuple(_best(each.region) for each in verdict.objects if each.is_chosen or kind == "foreground"),
        annotators=tuple(each.annotator for each in people),
        first_classes=tuple(sorted({r.label for each in people[:1] for r in each.regions if r.label})),
        has_truth=ground_truth(people) is not None,
        agreement=tuple(round(fmean([s[pair] for s in scores if pair in s] or [1]), 4) for pair in pairs),
        class_agreement=tuple(
            (label, round(fmean(score.values()), 4))
            for each, score in zip(sightings, scores, strict=True)
            for label in dict.fromkeys(region.label for region in each.values())
            if score
        ),
        first_two_differ=any(each.get((0, 1)) == 0 for each in scores),
        is_undecided=count > 1
        and any(
            most <= count / 2 <= len(each) or set(each) == {count - 1}
            for each, most in zip(sightings, support, strict=True)
        ),
        disputes=_in_words(verdict, sum(len(each) < count for each in sightings)),
        surprise=surprise,
    )


def _best(region: Region) -> BestMask:
    return BestMask(*region.origin, region.label, region.tool, region.confidence)


def _sightings(people: Sequence[Submission], kind: Kind) -> list[Sighting]:
    """In a foreground project there is one: whatever each person took for the main object."""
    if kind == "foreground":
        answers = {person: each.regions for person, each in enumerate(people) if each.regions}
        wholes = {key: Region(Patch.union([r.patch for r in each]), each[0].label) for key, each in answers.items()}
        return [wholes] if wholes else []
    drawn = [(person, region) for person, each in enumerate(people) for region in each.regions]
    groups = match([region for _, region in drawn], [person for person, _ in drawn]) if drawn else []
    return [dict(drawn[index] for index in group) for group in groups]


def _agreement(sighting: Sighting, first: int, second: int, kind: Kind) -> float:
    """The IoU; or 0 if one of them missed the object, or gave an instance another class."""
    if not {first, second} <= sighting.keys():
        return 0
    labels = {sighting[person].label for person in (first, second)} - {None}
    shared, areas = overlaps([sighting[person].patch for person in (first, second)])
    return 0 if len(labels) > 1 and kind == "instances" else float(shared[0, 1] / (np.sum(areas) - shared[0, 1]))


def _in_words(verdict: Verdict, unshared: int) -> tuple[str, ...]:
    words = [f"{verdict.interpretations} interpretations"] * (verdict.interpretations > 1)
    words += [f"{label or 'an object'} missed by {count}" for label, count in verdict.missed]
    words += [" or ".join(classes) for classes in verdict.conflicts]
    return tuple(words or ["outlines differ"] * bool(unshared))
