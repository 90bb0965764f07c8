"""From the shapes on one frame to its objects: one shape for each."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from suffice.domain.bare_prompts import Footprint, bare_positions
from suffice.domain.final_answers import drawn_over
from suffice.domain.submissions import Region
from suffice.imaging.patches import Patch
from suffice_cvat.format.shapes import SavedShape


def one_shape_per_object(shapes: Sequence[SavedShape]) -> list[SavedShape]:
    """Return each object's outline, or else its bare prompt, oldest first.

    An editor that is open does not show the outlines that we append. So where someone outlines a prompt themselves,
    ours gives way, unless they have edited it.
    """
    prompts = [shape for shape in shapes if shape.is_prompt]
    outdated = outdated_outlines(shapes).values()
    outlines = [shape for shape in shapes if not shape.is_prompt and shape not in outdated]
    outlined_ids = _outlined_by_others(prompts, outlines)
    replaced = _replaced_outlines(outlines, prompts)
    replaced |= {outline for outline in outlines if outline.intact_note and outline.intact_note.prompt in outlined_ids}
    kept = [outline for outline in outlines if outline not in replaced]
    answered_ids = outlined_ids | {outline.note.prompt for outline in outlines if outline.note}
    bare = [prompt for prompt in prompts if int(prompt.id) not in answered_ids]
    return sorted([*kept, *bare], key=lambda shape: int(shape.id))


def outdated_outlines(shapes: Sequence[SavedShape]) -> dict[str, SavedShape]:
    """Return our untouched outlines whose prompts have since been moved or given another class, by the prompt's id."""
    prompts = {int(shape.id): shape for shape in shapes if shape.is_prompt}
    outdated = {}
    for shape in shapes:
        note = shape.intact_note
        if note is None or note.prompt not in prompts:
            continue
        prompt = prompts[note.prompt]
        if prompt.checksum != note.prompt_check:
            outdated[prompt.id] = shape
    return outdated


def warnings(objects: Sequence[SavedShape], shapes: Sequence[SavedShape]) -> tuple[str, ...]:
    """Name the objects that are our outlines of deleted prompts. Their annotator may have meant to take them back."""
    prompt_ids = {int(shape.id) for shape in shapes if shape.is_prompt}
    return tuple(
        f"Shape {shape.id} still counts, though the prompt that it was made from is deleted. If it should not, "
        "reload the job and delete it."
        for shape in objects
        if _has_lost_its_prompt(shape, prompt_ids)
    )


def regions(
    objects: Sequence[SavedShape], shapes: Sequence[SavedShape], answer_id: str, height: int, width: int
) -> list[Region]:
    """Return the outlines as regions. Those of one class that someone has grouped are the parts of one object.

    `shapes` hold their prompts. An outline that we appended and that nobody has edited may never have been seen.
    """
    prompts = {int(shape.id): shape.bounds for shape in shapes if shape.is_prompt}
    groups: dict[object, list[SavedShape]] = defaultdict(list)
    for shape in objects:
        if not shape.is_prompt:
            groups[shape.saved["label_id"], shape.saved.get("group") or shape.id].append(shape)
    found = []
    for group in groups.values():
        patches = [shape.patch(height, width) for shape in group]
        parts = [patch for patch in patches if patch.area]
        if parts:
            first = group[0]
            confidence = first.confidence if len(group) == 1 else None
            patch, prompt = Patch.union(parts), first.intact_note.prompt if first.intact_note else None
            drawn_box = None if prompt is None else prompts.get(prompt, patch.box)
            chance = first.intact_note.chance if first.intact_note else None
            found.append(
                Region(patch, first.label, first.tool, confidence, (answer_id, first.key), drawn_box, chance=chance)
            )
    return found


def _replaced_outlines(outlines: Sequence[SavedShape], prompts: Sequence[SavedShape]) -> set[SavedShape]:
    """Return our outlines whose prompt someone has deleted, and over which they have then drawn."""
    prompt_ids = {int(prompt.id) for prompt in prompts}
    abandoned = [outline for outline in outlines if _has_lost_its_prompt(outline, prompt_ids)]
    replaced = set()
    for new in [*prompts, *(outline for outline in outlines if not outline.note)]:
        old = drawn_over(new, [outline for outline in abandoned if int(outline.id) < int(new.id)])
        if old is not None:
            replaced.add(old)
    return replaced


def _has_lost_its_prompt(outline: SavedShape, prompt_ids: Collection[int]) -> bool:
    """Tell whether someone has deleted the prompt of our untouched outline, which they may never have seen."""
    note = outline.intact_note
    return note is not None and note.prompt is not None and note.prompt not in prompt_ids


def _outlined_by_others(prompts: Sequence[SavedShape], outlines: Sequence[SavedShape]) -> set[int]:
    """Return the ids of the prompts that an outline without our note answers.

    A prompt is left out if someone has edited our outline of it, since that is then their answer to it.
    """
    edited_ids = {outline.note.prompt for outline in outlines if outline.note and not outline.intact_note}
    candidates = [prompt for prompt in prompts if int(prompt.id) not in edited_ids]
    if not candidates:
        return set()
    unlinked = [outline for outline in outlines if not outline.note]
    bare = bare_positions(_footprints(candidates), _footprints(unlinked))
    return {int(prompt.id) for position, prompt in enumerate(candidates) if position not in bare}


def _footprints(shapes: Sequence[SavedShape]) -> list[Footprint]:
    return [Footprint(shape.bounds, shape.labels) for shape in shapes]
