"""Each annotator's record, and the warnings that it supports."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from suffice.consensus.fusion import BY_HAND
from suffice.domain.tasks import Answer
from suffice.measure.claims import Claim
from suffice.measure.confusions import HABITUAL
from suffice.measure.draws import DRAWS, Draws, Expected, Range
from suffice.measure.evidence import Evidence
from suffice.measure.mistakes import CONFIRMED, Chances, Mistakes, fault_of, personal
from suffice.schemas import stored

SURE = 0.95  # the share of the draws in which a warning has to hold
LIKELY = 0.6  # the chance that a mistake must have even without people's records, to count as shown
FEWEST_SHOWN = 3  # mistakes of a kind, or masks compared, without which nobody is warned of
FEWEST_IMAGES = 2  # for a confusion, since like objects on one image get their class in one decision
TIMES_OTHERS, NOTABLE, GRAVE = 2, 0.05, 0.2  # missing twice as much as the others and this share; or else that share
CONFUSED, SPURIOUS, LOOSE = 0.1, 0.1, 0.85  # of the objects given one class; of the masks; the IoU of outlines by hand

Shown = Counter[tuple[str | None, str | None]]  # mistakes, by the true class and the one that was given


@stored("true", "given", "times")
@dataclass(frozen=True)
class Confusion:
    """A class that someone has been shown to give to objects of another."""

    true: str
    given: str
    times: int


@stored("kind", "text")
@dataclass(frozen=True)
class Concern:
    """A warning about one person."""

    kind: Literal["misses", "confuses", "spurious", "outlines"]
    text: str


@stored("id", "name", "answers", "checked", "found", "classes_right", "outlines", "seconds", "confusions", "warnings")
@dataclass(frozen=True)
class Profile:
    """One person's work as they submitted it, before anyone corrected it. A figure is None without evidence."""

    id: str
    name: str
    answers: int
    checked: int  # of those, the ones that were held against another look
    found: Range | None
    classes_right: Range | None
    outlines: Range | None  # their mean IoU
    seconds: Range | None  # an object
    confusions: tuple[Confusion, ...]  # the commonest first
    warnings: tuple[Concern, ...]


def profiles(draws: Draws, names: Mapping[str, str], answers: Sequence[Answer] = ()) -> list[Profile]:
    """Return everyone's profile, in the order of their names. `answers` give the seconds."""
    evidence, timed = draws.evidence, defaultdict(list)
    for answer in answers:
        if answer.seconds and not answer.skipped:
            timed[answer.annotator].append(answer)
    people = {*evidence.answers, *(each.outline.author for each in evidence.compared)}
    shown = shown_mistakes(evidence)
    found = [_Record(draws, person, shown[person]).profile(names, timed[person]) for person in sorted(people)]
    return sorted(found, key=lambda profile: profile.name)


class _Record:
    """One person's mistakes under each draw."""

    def __init__(self, draws: Draws, person: str, shown: Shown) -> None:
        self._draws, self._person, self._shown = draws, person, shown
        by_label: dict[str | None, Expected] = defaultdict(Expected)
        self._given = Counter[str | None]()
        for place, count in draws.evidence.places.items():
            for number, claim in enumerate(place.claims):
                if claim.role == "answer" and claim.person == person:
                    draws.add_place(by_label[claim.label], place, claim.label, number, count)
                    self._given[claim.label] += count * (claim.label is not None)
        for search, occasions in draws.evidence.searches.items():
            if search.person == person:
                draws.add_search(by_label[None], search, occasions)
        self._objects, none = self._given.total(), np.zeros(DRAWS)
        self._misnamed = {label: draws.count(expected, "misnamed") for label, expected in by_label.items()}
        self._spurious = sum((draws.count(expected, "spurious") for expected in by_label.values()), none)
        self._real = (self._objects - self._spurious).clip(0)
        missed = draws.count(by_label[None], "missed")
        self._missed_share = missed / (self._real + missed).clip(1e-9)
        self._compared = Counter(each.outline.kind for each in draws.evidence.compared if each.outline.author == person)

    def profile(self, names: Mapping[str, str], timed: Sequence[Answer]) -> Profile:
        evidence, person = self._draws.evidence, self._person
        checked, masks = evidence.checked_answers[person], [key for key in evidence.masks if key[1] == person]
        masks = [key for key in masks if key[0] != "truth"]
        right = (1 - sum(self._misnamed.values(), np.zeros(DRAWS)) / self._real.clip(1)).clip(0)
        confusions = [Confusion(true, given, n) for (true, given), n in self._shown.most_common() if true and given]
        return Profile(
            id=person,
            name=names.get(person, person),
            answers=evidence.answers[person],
            checked=checked,
            found=Range.of(1 - self._missed_share) if checked else None,
            classes_right=Range.of(right) if checked and self._objects else None,
            outlines=Range.of(self._draws.iou(masks)) if masks and self._compared else None,
            seconds=_pace(timed),
            confusions=tuple(confusions),
            warnings=tuple(self._concerns(confusions)),
        )

    def _concerns(self, confusions: Sequence[Confusion]) -> Iterator[Concern]:
        draws, person, share = self._draws, self._person, self._missed_share
        others = [draws.odds.factor(personal("missed", other)) for other in draws.evidence.answers if other != person]
        usual = np.median(others, axis=0) if others else np.inf
        stands_out = draws.odds.factor(personal("missed", person)) > TIMES_OTHERS * usual
        missed = sum(times for (_, given), times in self._shown.items() if given is None)
        if _holds((stands_out & (share > NOTABLE)) | (share > GRAVE), missed):
            text = f"Misses about {np.median(share):.0%} of the objects. Others have found {missed:,} of those."
            yield Concern("misses", text)
        for each in confusions:
            is_repeated = draws.evidence.disputed[person, each.given] >= FEWEST_IMAGES
            wrong, right = self._misnamed[each.given], self._given[each.true]
            is_often = (wrong > CONFUSED * self._given[each.given]) | (wrong > HABITUAL * (wrong + right))
            if is_repeated and _holds(is_often, each.times):
                habit = f"Gives the class {each.given!r} to objects of the class {each.true!r}"
                yield Concern("confuses", f"{habit}: {each.times:,} are known.")
        spurious = sum(times for (true, _), times in self._shown.items() if true is None)
        if _holds(self._spurious > SPURIOUS * self._objects, spurious):
            yield Concern("spurious", f"Marks or keeps objects that are not there: {spurious:,} are known.")
        by_hand = (1 - (1 - BY_HAND) * draws.ratio("hand", person)).clip(0)
        if _holds(by_hand < LOOSE, self._compared["hand"]):
            yield Concern("outlines", f"Draws loose outlines by hand, with an IoU of about {np.median(by_hand):.2f}.")


def _holds(in_draws: np.ndarray, shown: int) -> bool:
    return shown >= FEWEST_SHOWN and in_draws.mean() >= SURE


def shown_mistakes(evidence: Evidence) -> dict[str, Shown]:
    """Count by person the mistakes that other looks have shown. One word against another is not enough for that."""
    unbiased, shown = Mistakes(has_classes=evidence.has_classes), defaultdict[str, Shown](Counter)
    for place in evidence.checked_places:
        chances = evidence.trust.mistakes.chances(place)
        truth = max(chances, key=chances.__getitem__)
        for claim in place.claims:
            is_shown = _wrong(claim, chances) >= CONFIRMED and _wrong(claim, unbiased.chances(place)) >= LIKELY
            if claim.role == "answer" and is_shown:
                shown[claim.person][truth, claim.label] += evidence.places[place]
    return shown


def _wrong(claim: Claim, chances: Chances) -> float:
    return sum(chance for truth, chance in chances.items() if fault_of(claim.label, truth))


def _pace(answers: Sequence[Answer]) -> Range | None:
    """Return the median seconds an object, with the range that the order of the answers gives it."""
    paces = sorted((answer.seconds or 0) / answer.objects for answer in answers if answer.objects)
    if len(paces) < 2:
        return None
    outside = max(0, math.floor((len(paces) - 1.645 * math.sqrt(len(paces))) / 2) - 1)
    return Range(round(float(np.median(paces)), 1), round(paces[outside], 1), round(paces[-1 - outside], 1))
