"""What a task's answers say is on its image, as far as a model may learn from that or be scored against it."""

from collections.abc import Sequence
from dataclasses import replace

from suffice.consensus.verdict import decide
from suffice.domain.submissions import AnnotatedTask, MarkedObject, Region, Submission
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import fill
from suffice.settings import Kind


def true_objects(submissions: Sequence[Submission], kind: Kind, size: tuple[int, int]) -> list[MarkedObject] | None:
    """Return the objects that the people's answers come to, or None if no person has answered.

    A mask that nobody has seen gives way to the box that was drawn for it, and a class that nobody has seen is unknown.
    """
    people = [
        submission.filled(*size) for submission in submissions if submission.is_human and not submission.is_unreadable
    ]
    if not people:
        return None
    seen = [replace(person, regions=[_as_seen(region, size) for region in person.regions]) for person in people]
    chosen = [found.region for found in decide(seen, kind).objects if found.is_chosen]
    return [MarkedObject(region.patch, region.label, is_box=region.drawn_box is not None) for region in chosen]


def objects_of(task: AnnotatedTask, kind: Kind, height: int, width: int) -> list[MarkedObject] | None:
    """Return the same for a task's answers, read for an image of that size."""
    return true_objects(task.read_submissions(height, width), kind, (height, width))


def _as_seen(region: Region, size: tuple[int, int]) -> Region:
    if region.has_guessed_class:
        region = replace(region, label=None)
    if region.drawn_box and (enclosed := Patch.of(fill(region.drawn_box, *size))).area:
        region = replace(region, patch=enclosed, confidence=0)  # so that a mask which someone saw outvotes it
    return region
