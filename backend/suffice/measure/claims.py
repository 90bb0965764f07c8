"""What each look claims of each place on an image, in a form in which like places can be counted together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.consensus.findings import Findings
from suffice.consensus.sightings import UNNAMED, Role, Site
from suffice.domain.proposals import Proposal, Proposals
from suffice.imaging.shapes import Box, box_ious, box_nesting

SAME_PLACE = 0.4  # the IoU of boxes from which a model's object is one that a person has marked
NEAR = 0.2  # the same where one box is a part of the other, as with and without an object's thin ends
PART = 0.7  # the share of the smaller box, from which it is a part of the other
KEPT, EMPTY = 0.15, 0.5  # what a kept proposal and the image itself count for, as occasions to miss an object


class Claim(NamedTuple):
    """What one look says of one place."""

    person: str
    role: Role
    label: str | None  # None if it sees no object there
    is_proposal: bool = False


class Place(NamedTuple):
    """The claims about one place, and what a model says against the first answer."""

    claims: tuple[Claim, ...]
    suspected: str | None  # the class that the model sees there, if the first answer has none or another
    began_with_proposals: bool  # whether the first answer did
    is_screened: bool  # whether a model has looked at the image

    @property
    def named(self) -> list[tuple[str, str]]:
        """Return each class that someone has given, with that person. To leave a class as it is gives none."""
        return [(claim.person, claim.label) for n, claim in enumerate(self.claims) if claim.label and self.is_own(n)]

    @property
    def is_split(self) -> bool:
        """Tell whether the looks have different classes for it."""
        return len({claim.label for claim in self.claims} - {None}) > 1

    def is_own(self, number: int) -> bool:
        """Tell whether a claim is an answer's, or a follow-up's that differs from the one before."""
        claim = self.claims[number]
        return claim.role == "answer" or (claim.role != "truth" and claim.label != self.claims[number - 1].label)


class Search(NamedTuple):
    """One answer's search of an image for objects, and the other looks that could find what it missed."""

    person: str
    is_screened: bool
    is_first: bool
    witnesses: tuple[tuple[str, Role], ...]


@dataclass(frozen=True)
class TaskClaims:
    """One task's findings, together with what a model that has not learned from them sees on its image."""

    findings: Findings
    proposals: Proposals | None = None

    @cached_property
    def first(self) -> int | None:
        """Return the place of the first answer among the looks. Ground truth is no answer."""
        return next((place for place, look in enumerate(self.findings.looks) if look.role == "answer"), None)

    @property
    def is_checked(self) -> bool:
        """Tell whether an answer can be held against a second pair of eyes."""
        return self.first is not None and sum(look.role != "correction" for look in self.findings.looks) > 1

    @cached_property
    def places(self) -> list[tuple[Place, Site, Proposal | None]]:
        """Return each place with its site. One that only the model sees comes with the model's object."""
        looks, began_with_proposals = self.findings.looks, self._began_with_proposals

        def place(site: Site, suspected: str | None) -> Place:
            claims = tuple(
                Claim(look.person, look.role, seen.label if seen else None, bool(seen and seen.is_proposal))
                for look, seen in zip(looks, site.sightings, strict=True)
            )
            return Place(claims, suspected, began_with_proposals, self._is_screened)

        suspected, unmatched = self._suspicions()
        empty = [(Site(found.box, (None,) * len(looks)), found) for found in unmatched]
        return [
            *((place(site, suspected.get(number)), site, None) for number, site in enumerate(self.findings.sites)),
            *((place(site, found.label or UNNAMED), site, found) for site, found in empty),
        ]

    @cached_property
    def searches(self) -> list[tuple[Search, float]]:
        """Return each answer's search, with its occasions to miss an object."""
        looks, found = self.findings.looks, []
        for number, look in enumerate(looks):
            if look.role == "answer":
                witnesses = tuple((other.person, other.role) for place, other in enumerate(looks) if place != number)
                search = Search(
                    look.person, number == self.first and self._is_screened, number == self.first, witnesses
                )
                seen = filter(None, (site.sightings[number] for site in self.findings.sites))
                found.append((search, EMPTY + sum(KEPT if each.is_proposal else 1 for each in seen)))
        return found

    @cached_property
    def _began_with_proposals(self) -> bool:
        firsts = (site.sightings[self.first] for site in self.findings.sites if self.first is not None)
        return any(seen and seen.is_proposal for seen in firsts)

    @cached_property
    def _is_screened(self) -> bool:
        review = self.findings.review
        return self._began_with_proposals or self.proposals is not None or bool(review and review.was_screened)

    def _suspicions(self) -> tuple[dict[int, str], list[Proposal]]:
        """Return by site the class with which the model contradicts the first answer, and what only the model sees.

        Without the model's own word, as in an exported file, the first review tells what it was.
        """
        sites, review = self.findings.sites, self.findings.review
        if self.first is None or not (self.proposals or review):
            return {}, []
        firsts = [site.sightings[self.first] for site in sites]
        objects = self.proposals.objects if self.proposals else review.missing if review else ()
        suspected, unmatched = {}, []
        if review and not self.proposals:
            by_region = {each.region: each.label for each in review.suspicions if each.is_models}
            suspected = {
                n: by_region[seen.region] for n, seen in enumerate(firsts) if seen and seen.region in by_region
            }

        ious = box_ious([found.box for found in objects], [site.box for site in sites])
        for row, found in enumerate(objects):
            number = int(np.argmax(ious[row])) if sites else None
            if number is None or ious[row, number] < (NEAR if _is_part(found.box, sites[number].box) else SAME_PLACE):
                unmatched.append(found)
                continue
            ious[:, number], seen = 0, firsts[number]
            if seen is None or (found.label and seen.label not in (UNNAMED, found.label)):
                suspected[number] = found.label or UNNAMED
        if self._began_with_proposals:  # then its author has seen those objects, and removed them
            return {number: label for number, label in suspected.items() if firsts[number]}, []
        return suspected, [found for found in unmatched if not _is_another_reading(found, sites)]


def _is_another_reading(found: Proposal, sites: Sequence[Site]) -> bool:
    """Tell whether the model's object lies mostly within a marked one of its class, or around it."""
    alike = (site.box for site in sites if any(seen and found.label in (None, seen.label) for seen in site.sightings))
    return any(_is_part(found.box, box) for box in alike)


def _is_part(one: Box, other: Box) -> bool:
    return box_nesting(one, other) >= PART
