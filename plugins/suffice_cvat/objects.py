"""From the shapes on one frame to its objects: one shape for each."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from suffice.archives import Region
from suffice.patches import Patch
from suffice.shapes import Box, box_area, shared_area
from suffice_cvat.shapes import Shape

SAME_OBJECT = 0.7  # of the larger bounding box, which a prompt and an outline of its object share
DRAWN_OVER = 0.5  # of the smaller one, which a new shape and the mask that it replaces share


def standing(shapes: Sequence[Shape]) -> list[Shape]:
    """Each object's outline, or else its bare prompt."""
    prompts, stale = {each.id: each for each in shapes if each.is_prompt}, outdated(shapes).values()
    outlines = [each for each in shapes if not each.is_prompt and each not in stale]
    replaceable = [each for each in outlines if _is_replaceable(each, prompts)]
    new = [each for each in shapes if each.is_prompt or not each.note]
    gone = {_under(each, [old for old in replaceable if int(old.id) < int(each.id)]) for each in new}
    bare = [prompt for prompt in prompts.values() if not any(_serves(each, prompt) for each in outlines)]
    return sorted([*(each for each in outlines if each not in gone), *bare], key=lambda each: int(each.id))


def outdated(shapes: Sequence[Shape]) -> dict[str, Shape]:
    """Our untouched outlines whose prompts have since been moved or given another class, by the prompt's id."""
    prompts = {int(each.id): each for each in shapes if each.is_prompt}
    pairs = ((each, each.made, prompts.get(each.made.prompt or 0)) for each in shapes if each.made)
    return {prompt.id: each for each, note, prompt in pairs if prompt and prompt.check != note.prompt_check}


def merged(answer: Sequence[Shape], correction: Sequence[Shape], given: Collection[str] | None) -> list[Shape]:
    """`given` are the regions that the correction opened with, if known. What it left alone follows the answer."""
    regions = {each.region: each for each in answer}
    found = [] if given is None else [each for each in answer if each.region not in given]
    for each in correction:
        if not each.is_copy or (each.region in regions and regions[each.region].label != each.label):
            found.append(each)
        elif each.region in regions:
            found.append(regions[each.region])
    return found


def regions(objects: Sequence[Shape], answer: str, height: int, width: int) -> list[Region]:
    """Of the outlines. Those of one class that someone has grouped are the parts of one object."""
    groups: dict[object, list[Shape]] = defaultdict(list)
    for each in (each for each in objects if not each.is_prompt):
        groups[each.saved["label_id"], each.saved.get("group") or each.region].append(each)
    found = []
    for first, *others in groups.values():
        if parts := [patch for each in (first, *others) if (patch := each.patch(height, width)).area]:
            confidence = None if others else first.confidence
            found.append(Region(Patch.union(parts), first.label, first.tool, confidence, (answer, first.region)))
    return found


def _is_replaceable(outline: Shape, prompts: Collection[str]) -> bool:
    """People draw on top of a doubtful mask, and may never have seen the mask of a prompt that they deleted."""
    note = outline.made
    return bool(note and (note.doubtful or (note.prompt and str(note.prompt) not in prompts)))


def _under(new: Shape, old: Sequence[Shape]) -> Shape | None:
    covered = [each for each in old if _shared(new.bounds, each.bounds)[1] >= DRAWN_OVER]
    return max(covered, key=lambda each: _shared(new.bounds, each.bounds), default=None)


def _serves(outline: Shape, prompt: Shape) -> bool:
    if outline.note:
        return str(outline.note.prompt) == prompt.id
    return outline.label == prompt.label and _shared(outline.bounds, prompt.bounds)[0] >= SAME_OBJECT


def _shared(first: Box, second: Box) -> tuple[float, float]:
    """Their intersection, as a share of the larger and of the smaller."""
    smaller, larger = sorted(max(1, box_area(box)) for box in (first, second))
    return shared_area(first, second) / larger, shared_area(first, second) / smaller
