"""What a task's answers come to: one mask and class for each object, and whatever else was validly seen."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from suffice.consensus.fusion import fuse, weight
from suffice.consensus.matching import match
from suffice.domain.submissions import Region, Submission
from suffice.imaging.patches import Patch, overlaps
from suffice.settings import Kind

Votes = dict[int, Region]  # the regions that people drew for one object, by person


@dataclass(frozen=True)
class ConsensusObject:
    """An object, with the tool and confidence of its most trusted mask."""

    region: Region
    support: int  # the people who drew it
    is_chosen: bool  # for the default export
    interpretation: int = 1  # in a foreground project, from 1 by support


@dataclass
class Verdict:
    """The objects that a task's answers come to, and the points on which its people disagree."""

    people: int
    objects: list[ConsensusObject] = field(default_factory=list)
    interpretations: int = 1
    missed: list[tuple[str | None, int]] = field(default_factory=list)  # an object's class, and how many missed it
    conflicts: list[Counter[str]] = field(default_factory=list)  # the classes given to one object


def decide(submissions: Sequence[Submission], kind: Kind) -> Verdict:
    """Fuse a task's answers into objects. Their sketches must already have become regions.

    A model's answer counts only where no person has answered.
    """
    people = [submission for submission in submissions if submission.is_human]
    if not people:
        proposed = submissions[-1].regions if submissions else []
        return Verdict(people=0, objects=[ConsensusObject(region, support=0, is_chosen=True) for region in proposed])
    truth = ground_truth(people)
    answers = {person: submission.regions for person, submission in enumerate(people)}
    verdict, doubts = Verdict(len(people)), [submission.doubt for submission in people]
    if kind == "instances":
        _add_objects(verdict, answers, doubts, truth, interpretation=1)
        return verdict

    groups = interpretations(answers, truth)
    verdict.interpretations = len(groups)
    for number, votes in enumerate(groups, start=1):
        members = {person: answers[person] for person in votes}
        if _are_several([members[truth]] if truth in members else list(members.values())):
            _add_objects(verdict, members, doubts, truth, number)
        elif votes:
            _add(verdict, votes, truth, is_chosen=number == 1, interpretation=number)
    return verdict


def ground_truth(submissions: Sequence[Submission]) -> int | None:
    """Return the index of the last answer that is marked as ground truth, if any is."""
    return max((index for index, submission in enumerate(submissions) if submission.is_ground_truth), default=None)


def is_seen_enough(people: int, doubts: Iterable[float]) -> bool:
    """Tell whether those who marked an object outweigh those who did not. With the usual doubts, half are enough."""
    return people >= sum(doubts)


def elected(votes: Iterable[tuple[str, float]]) -> str | None:
    """Return the class with the most votes, or the first of several."""
    totals: dict[str, float] = defaultdict(float)
    for label, count in votes:
        totals[label] += count
    return max(totals, key=totals.__getitem__, default=None)


def interpretations(answers: dict[int, Sequence[Region]], truth: int | None = None) -> list[Votes]:
    """Take each answer as one mask, and group them. The ground truth's group comes first, and the rest by support.

    Those who found no object are a group without votes.
    """
    wholes = {person: as_whole(regions) for person, regions in answers.items() if regions}
    people = list(wholes)
    matched = match(list(wholes.values()), people) if wholes else []
    groups = [[people[index] for index in group] for group in matched]
    found_nothing = [person for person in answers if person not in wholes]
    if found_nothing:
        groups.append(found_nothing)

    def votes_of(group: list[int]) -> Votes:
        return {person: wholes[person] for person in group if person in wholes}

    groups.sort(key=lambda group: (truth not in group, -len(group), -sum(map(weight, votes_of(group).values()))))
    return [votes_of(group) for group in groups]


def _are_several(answers: Sequence[Sequence[Region]]) -> bool:
    """Tell whether the answers' regions are objects of their own, and not strokes of one."""
    mixes_classes = any(len({region.label for region in regions} - {None}) > 1 for regions in answers)
    return mixes_classes or 2 * sum(len(regions) > 1 for regions in answers) > len(answers)


def as_whole(regions: Sequence[Region]) -> Region:
    """Join an answer's regions into one, with the largest one's class and the least trusted one's tool."""
    if len(regions) == 1:
        return regions[0]
    label = max(regions, key=lambda region: region.patch.area).label
    return replace(min(regions, key=weight), patch=Patch.union([region.patch for region in regions]), label=label)


def _add_objects(
    verdict: Verdict,
    answers: dict[int, Sequence[Region]],
    doubts: Sequence[float],
    truth: int | None,
    interpretation: int,
) -> None:
    """Match the answers' regions, and add each object to the verdict.

    An object is chosen if enough of the people saw something there, and no better reading of it is chosen.
    """
    drawn = [(person, region) for person, regions in answers.items() for region in regions]
    if not drawn:
        return
    persons, regions = zip(*drawn, strict=True)
    objects: list[Votes] = [dict(drawn[index] for index in group) for group in match(regions, persons)]
    objects.sort(key=lambda votes: (truth not in votes, -len(votes), -sum(map(weight, votes.values()))))
    patches = [fuse(list(votes.values())) for votes in objects]
    shared, areas = overlaps(patches)

    chosen: set[int] = set()
    for index, votes in enumerate(objects):
        nearby = np.flatnonzero(shared[index] >= np.minimum(areas, areas[index]) / 2).tolist()
        rivals = [other for other in nearby if votes.keys().isdisjoint(objects[other])]
        seen = set(votes).union(*(objects[other] for other in rivals))
        is_best = chosen.isdisjoint(rivals)
        is_seen = is_seen_enough(len(seen), [doubts[person] for person in answers if person not in seen])
        if truth in votes or (truth not in answers and is_best and is_seen):
            chosen.add(index)
        found = _add(verdict, votes, truth, index in chosen and interpretation == 1, interpretation, patches[index])
        if is_best and len(seen) < len(answers):
            verdict.missed.append((found.label, len(answers) - len(seen)))


def _add(
    verdict: Verdict, votes: Votes, truth: int | None, is_chosen: bool, interpretation: int, fused: Patch | None = None
) -> Region:
    """Add one object to the verdict with the class that has the most votes, and return its region.

    Every other class is kept too, with the same mask.
    """
    regions = sorted(votes.values(), key=weight, reverse=True)
    classes = Counter(region.label for region in regions if region.label is not None)
    if truth in votes:
        best = votes[truth]
    else:
        label = elected((region.label, region.votes) for region in regions if region.label is not None)
        best = replace(regions[0], patch=fused or fuse(regions), label=label)
    verdict.objects.append(ConsensusObject(best, len(votes), is_chosen, interpretation))
    if len(classes) > 1:
        verdict.conflicts.append(classes)
        others = {name: count for name, count in classes.items() if name != best.label}
        verdict.objects += [
            ConsensusObject(replace(best, label=name), count, False, interpretation) for name, count in others.items()
        ]
    return best
