"""The one rule that says which saved prompts already have an outline, where nothing links the two.

An outline answers a prompt if their bounding boxes have an IoU above `ANSWERING_IOU` and their classes do not differ.
It answers only one, so the second of two boxes on overlapping objects is not lost. A prompt that no outline answers
is bare: it is an object of its own, and an engine makes its mask.

A plugin first sets aside each mask that records the prompt from which it was made, together with that prompt.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from suffice.imaging.shapes import Box, box_iou

ANSWERING_IOU = 0.5  # a box with a margin of a fifth of the object on every side is just within this


@dataclass(frozen=True)
class Footprint:
    """Where a prompt or an outline lies, and what it is said to be."""

    bounds: Box  # in any unit, the same for all that are compared
    classes: Collection[str] = ()  # none agrees with any


def bare_positions(prompts: Sequence[Footprint], outlines: Sequence[Footprint]) -> list[int]:
    """Return the positions of the prompts that no outline answers. The closest pairs are matched first.

    >>> plate, ball = Footprint(Box(0, 0, 10, 10), ["plate"]), Footprint(Box(1, 1, 10, 10), ["ball"])
    >>> bare_positions([plate, ball], outlines=[plate])
    [1]
    """
    pairs = [
        (iou, prompt_position, outline_position)
        for prompt_position, prompt in enumerate(prompts)
        for outline_position, outline in enumerate(outlines)
        if _classes_agree(prompt, outline) and (iou := box_iou(prompt.bounds, outline.bounds)) > ANSWERING_IOU
    ]
    bare = set(range(len(prompts)))
    unused = set(range(len(outlines)))
    for _, prompt_position, outline_position in sorted(pairs, key=lambda pair: -pair[0]):
        if prompt_position in bare and outline_position in unused:
            bare.remove(prompt_position)
            unused.remove(outline_position)
    return sorted(bare)


def _classes_agree(first: Footprint, second: Footprint) -> bool:
    if not first.classes or not second.classes:
        return True
    return not set(first.classes).isdisjoint(second.classes)
