"""A task's final answers as masks: everything that people leave in the editor."""

import logging
from collections.abc import Iterator, Sequence

from suffice.domain.final_answers import SavedAnswer, final_answers
from suffice.domain.submissions import Region, Submission
from suffice.errors import ImageError, SufficeError
from suffice.imaging.limits import require_pixels
from suffice.imaging.masks import scale_mask
from suffice.imaging.patches import Patch
from suffice_label_studio import Json
from suffice_label_studio.annotations.families import Family
from suffice_label_studio.annotations.objects import BarePrompt, Outline, SavedObject
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import formats, prompts
from suffice_label_studio.results.masks import ACCEPTED, has_guessed_class

log = logging.getLogger(__name__)

READ = (*prompts.OUTLINES, *prompts.BOXES, *prompts.POINTS, "labels")
GEOMETRY = {"x", "points", "vertices", "rle", "imageDataURL"}  # what the value of any region has one of


def size(annotations: Sequence[Json]) -> tuple[int, int] | None:
    sizes = ((r.get("original_height"), r.get("original_width")) for a in annotations for r in a.get("result") or [])
    return next(((round(height), round(width)) for height, width in sizes if height and width), None)


def submissions(family: Family, config: LabelingConfig, height: int, width: int) -> list[Submission]:
    require_pixels(height, width)
    try:
        answers = final_answers(family.answers(config), family.corrections(config))
        return [_submission(each, _annotations_of(each, family), config, height, width) for each in answers]
    except (SufficeError, AttributeError, KeyError, TypeError, ValueError) as error:
        numbers = " or ".join(str(each.get("id")) for each in family.annotations)
        raise ImageError(f"has an annotation, {numbers}, that cannot be read ({error!r})") from error


def _annotations_of(answer: SavedAnswer[SavedObject], family: Family) -> list[Json]:
    """Return the annotation that an answer began as, and those that correct it."""
    return [
        annotation
        for task, link in family.members
        for annotation in task.get("annotations") or []
        if not annotation.get("was_cancelled")
        and answer.id == (link.annotation if link else str(annotation.get("id", "")))
    ]


def _submission(
    answer: SavedAnswer[SavedObject], annotations: Sequence[Json], config: LabelingConfig, height: int, width: int
) -> Submission:
    results = [
        r for each in annotations for r in each.get("result") or [] if r.get("to_name") == config.image.get("name")
    ]
    if unread := {
        str(r.get("type")) for r in results if r.get("type") not in READ and GEOMETRY & {*r.get("value", ())}
    }:
        log.warning("Annotation %s: regions of type %s are not read.", answer.id, ", ".join(unread))
    regions = [_region(each, answer.id, height, width) for each in answer.objects if isinstance(each, Outline)]
    sketches = [each.drawn for each in answer.objects if isinstance(each, BarePrompt)]
    # Opening an accepted pre-label and updating it takes time, and makes it that person's answer.
    is_accepted = all(each.get("lead_time") == 0 for each in annotations) and all(
        ACCEPTED in prompts.notes(result) for result in results
    )
    is_human = not (is_accepted or all("model_version" in each for each in annotations))
    warnings = [*answer.warnings, *_unaccepted(answer, results, config)]
    kept = [each for each in regions if each.patch.area]
    return Submission(kept, sketches, answer.is_ground_truth, is_human, answer.author, warnings)


def _unaccepted(answer: SavedAnswer[SavedObject], results: Sequence[Json], config: LabelingConfig) -> Iterator[str]:
    """Yield a warning for what was submitted without the tick. The editor then saves neither a class nor a mask."""
    is_classless = (
        has_guessed_class(each.result) if isinstance(each, Outline) else not each.drawn.labels
        for each in answer.objects
    )
    if len(config.mask_labels) > 1 and any(is_classless):
        yield f"Answer {answer.id} has a box or ring without a class, so the class of its mask is a guess."
    clicks = None if config.clicks is None else config.clicks.get("name")
    if clicks and any(result.get("from_name") == clicks for result in results):
        yield f"Answer {answer.id} has clicks whose mask nobody accepted, and they are not used."


def _region(outline: Outline, answer: str, height: int, width: int) -> Region:
    result = outline.result
    mask, confidence = formats.decode(result, height, width), prompts.confidence(result)
    if confidence is not None and result["meta"].get("fingerprint") != formats.fingerprint(result["value"], mask):
        confidence = None  # a hand has changed it
    patch = Patch.of(mask if mask.shape == (height, width) else scale_mask(mask, height, width))
    return Region(patch, outline.label, prompts.tool(result), confidence, (answer, outline.key))
