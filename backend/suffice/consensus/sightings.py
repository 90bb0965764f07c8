"""Who saw what on one image: every look that people took at it, lined up object by object."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from suffice.consensus.fusion import BY_HAND, weight
from suffice.consensus.matching import match
from suffice.consensus.verdict import as_whole, ground_truth, interpretations
from suffice.domain.proposals import iou_if_right
from suffice.domain.submissions import Region, Submission
from suffice.imaging.patches import overlaps
from suffice.imaging.shapes import Box, box_nesting
from suffice.schemas import stored
from suffice.settings import Kind

Role = Literal["answer", "truth", "review", "correction"]  # the last is a follow-up that is no qualified review
OutlineKind = Literal["truth", "hand", "drawn", "proposed"]  # the last two are an engine's
Life = dict[int, Region]  # one region, as each look that has it left it, by the look's place
UNNAMED = ""  # the class of an object that nobody gave one
IN_ITS_PLACE = 0.5  # the share of the smaller box, from which a follow-up's new region stands for one that it deleted


@stored("person", "role", "answer")
@dataclass(frozen=True)
class Look:
    """One person's pass over an image. A review or a correction starts from the look before it."""

    person: str
    role: Role
    answer: str  # the id of the answer that it made or changed


@stored("label", "region", "is_proposal")
@dataclass(frozen=True)
class Sighting:
    """An object as one look left it."""

    label: str
    region: str
    is_proposal: bool = False


@stored("kind", "author", "iou")
@dataclass(frozen=True)
class Outline:
    """How a mask was made, and the IoU to expect of it before anything is measured."""

    kind: OutlineKind
    author: str
    iou: float

    @classmethod
    def of(cls, author: str, confidence: float | None, chance: float | None) -> "Outline":
        if confidence is None:
            return cls("hand", author, BY_HAND)
        if chance is None:
            return cls("drawn", author, confidence)
        return cls("proposed", author, iou_if_right(confidence, chance))


@stored("box", "sightings", "outlines", "ious")
@dataclass(frozen=True)
class Site:
    """A place where someone saw an object."""

    box: Box
    sightings: tuple[Sighting | None, ...]  # one for each look
    outlines: tuple[Outline, ...] = ()  # the one that counts is first. A bare prompt has none
    ious: tuple[tuple[int, int, float], ...] = ()  # of one outline with another that was drawn exactly, by their places


def line_up(people: Sequence[Submission], kind: Kind) -> tuple[tuple[Look, ...], tuple[Site, ...]]:
    """Return the looks behind those answers, and their sites.

    In a foreground project only the chosen interpretation counts, since another one is no mistake.
    """
    truth = ground_truth(people)
    if kind == "foreground" and truth is None and len(people) > 1:
        chosen = interpretations({place: person.regions for place, person in enumerate(people)})[0]
        people = [person for place, person in enumerate(people) if place in chosen or not (chosen or person.regions)]
    passes = [
        (look, [as_whole(regions)] if kind == "foreground" and regions else regions)
        for place, person in enumerate(people)
        if place == truth or not person.is_ground_truth
        for look, regions in _passes(person)
    ]
    # An object that a follow-up leaves in place keeps its id, so only its last state has to be matched.
    states: dict[tuple[str, str], Life] = {}
    for number, (look, regions) in enumerate(passes):
        for place, region in enumerate(regions):
            key = look.answer, region.origin[1] or f"{number}/{place}"
            states.setdefault(key if number not in states.get(key, ()) else (key[0], f"{place}+"), {})[number] = region
    looks, lives = tuple(look for look, _ in passes), list(states.values())
    groups = [lives] if kind == "foreground" else _by_object(lives, looks)
    return looks, tuple(_site(group, looks) for group in groups if group)


def _by_object(lives: Sequence[Life], looks: Sequence[Look]) -> list[list[Life]]:
    """Group the regions' lives by the object that they show."""
    chains: list[list[Life]] = []  # each a region, and those that follow-ups drew in its place
    for life in lives:
        born, box = min(life), life[min(life)].patch.box
        is_follow_up = looks[born].role in ("review", "correction")
        deleted = (chain for chain in chains if is_follow_up and max(chain[-1]) == born - 1)
        shares = [(box_nesting(box, chain[-1][born - 1].patch.box), chain) for chain in deleted]
        share, chain = max(shares, key=lambda pair: pair[0], default=(0, []))
        if share >= IN_ITS_PLACE:
            chain.append(life)
        else:
            chains.append([life])
    births = [min(chain[0]) for chain in chains]
    if len(set(births)) < 2:
        return chains
    groups = match([chain[-1][max(chain[-1])] for chain in chains], births)
    return [[life for place in group for life in chains[place]] for group in groups]


def _passes(person: Submission) -> list[tuple[Look, Sequence[Region]]]:
    """Return the answer as its author left it, and after each follow-up."""
    if person.is_ground_truth:
        return [(Look(person.annotator, "truth", person.id), person.regions)]
    looks = [Look(person.annotator, "answer", person.id)]
    looks += [Look(step.author, "review" if step.is_review else "correction", person.id) for step in person.steps]
    return list(zip(looks, [*(step.before for step in person.steps), person.regions], strict=True))


def _site(lives: Sequence[Life], looks: Sequence[Look]) -> Site:
    """Sum up the regions of one object."""
    seen = {number: region for life in lives for number, region in life.items()}
    sightings = tuple(
        Sighting(found.label or UNNAMED, found.origin[1], found.chance is not None) if found else None
        for found in map(seen.get, range(len(looks)))
    )
    last_looks = set({look.answer: number for number, look in enumerate(looks)}.values())
    made = [(life[max(life)], looks[min(life)], max(life) in last_looks) for life in lives]
    made.sort(key=lambda each: (each[1].role != "truth", not each[2], -weight(each[0])))
    box = made[0][0].patch.box
    made = [each for each in made if each[0].confidence != 0]

    outlines = []
    for region, look, _ in made:
        outline = Outline.of(region.author or look.person, region.confidence, region.chance)
        outlines.append(replace(outline, kind="truth", iou=1) if look.role == "truth" else outline)
    is_exact = [region.is_exact for region, *_ in made]
    ious = []
    if len(made) > 1 and any(is_exact):
        shared, areas = overlaps([region.patch for region, *_ in made])
        iou = np.round(shared / (areas + areas[:, None] - shared), 3)
        for pair in combinations(range(len(made)), 2):
            ious += [(one, other, float(iou[one, other])) for one, other in (pair, pair[::-1]) if is_exact[other]]
    return Site(box, sightings, tuple(outlines), tuple(ious))
