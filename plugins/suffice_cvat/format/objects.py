"""From the shapes on one frame to its objects: one shape for each."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from suffice.domain.final_answers import drawn_over
from suffice.domain.submissions import Region
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, box_area, shared_area
from suffice_cvat.format.shapes import SavedShape

SAME_OBJECT = 0.7  # of the larger bounding box, which a prompt and an outline of its object share


def standing(shapes: Sequence[SavedShape]) -> list[SavedShape]:
    """Each object's outline, or else its bare prompt."""
    prompts, stale = {each.id: each for each in shapes if each.is_prompt}, outdated(shapes).values()
    outlines = [each for each in shapes if not each.is_prompt and each not in stale]
    abandoned = [each for each in outlines if _has_lost_its_prompt(each, prompts)]
    new = [each for each in shapes if each.is_prompt or not each.note]
    gone = {drawn_over(each, [old for old in abandoned if int(old.id) < int(each.id)]) for each in new}
    bare = [prompt for prompt in prompts.values() if not any(_serves(each, prompt) for each in outlines)]
    return sorted([*(each for each in outlines if each not in gone), *bare], key=lambda each: int(each.id))


def outdated(shapes: Sequence[SavedShape]) -> dict[str, SavedShape]:
    """Our untouched outlines whose prompts have since been moved or given another class, by the prompt's id."""
    prompts = {int(each.id): each for each in shapes if each.is_prompt}
    pairs = ((each, each.made, prompts.get(each.made.prompt or 0)) for each in shapes if each.made)
    return {prompt.id: each for each, note, prompt in pairs if prompt and prompt.check != note.prompt_check}


def regions(objects: Sequence[SavedShape], answer: str, height: int, width: int) -> list[Region]:
    """Of the outlines. Those of one class that someone has grouped are the parts of one object."""
    groups: dict[object, list[SavedShape]] = defaultdict(list)
    for each in (each for each in objects if not each.is_prompt):
        groups[each.saved["label_id"], each.saved.get("group") or each.id].append(each)
    found = []
    for first, *others in groups.values():
        if parts := [patch for each in (first, *others) if (patch := each.patch(height, width)).area]:
            confidence = None if others else first.confidence
            found.append(Region(Patch.union(parts), first.label, first.tool, confidence, (answer, first.key)))
    return found


def _has_lost_its_prompt(outline: SavedShape, prompts: Collection[str]) -> bool:
    """Tell whether someone has deleted the prompt of our untouched outline, which they may never have seen."""
    return bool(outline.made and outline.made.prompt and str(outline.made.prompt) not in prompts)


def _serves(outline: SavedShape, prompt: SavedShape) -> bool:
    if outline.note:
        return str(outline.note.prompt) == prompt.id
    return outline.label == prompt.label and _shared(outline.bounds, prompt.bounds) >= SAME_OBJECT


def _shared(first: Box, second: Box) -> float:
    """Return their intersection, as a share of the larger."""
    return shared_area(first, second) / max(1, box_area(first), box_area(second))
