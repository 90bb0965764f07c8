"""A task's final answers as masks: everything that people leave in the editor."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from suffice.domain.final_answers import SavedAnswer, final_answers
from suffice.domain.submissions import Region, Submission
from suffice.errors import ImageError
from suffice.imaging.limits import require_pixels
from suffice.imaging.masks import scale_mask
from suffice.imaging.patches import Patch
from suffice_label_studio import Json
from suffice_label_studio.annotations import unread
from suffice_label_studio.annotations.families import Family
from suffice_label_studio.annotations.objects import BarePrompt, Outline, SavedObject
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import formats, prompts
from suffice_label_studio.results.masks import ACCEPTED, has_guessed_class
from suffice_label_studio.results.origins import origins_in


def image_size(annotations: Sequence[Json]) -> tuple[int, int] | None:
    """Return the image's height and width, if any result has them."""
    for result in _results_of(annotations):
        height, width = result.get("original_height", 0), result.get("original_width", 0)
        if all(isinstance(side, int | float) and 1 <= side < math.inf for side in (height, width)):
            return round(height), round(width)
    return None


def submissions(
    family: Family, config: LabelingConfig, height: int, width: int, /, left_out: Collection[str] = ()
) -> list[Submission]:
    """Return each person's final answer to a task, with masks of that size."""
    require_pixels(height, width)
    with suppress(*unread.DAMAGE):  # looking for the damage takes longer, and there seldom is any
        return _read(family, config, (height, width), left_out)
    try:
        return _read(unread.without_damage(family, config, height, width), config, (height, width), left_out)
    except unread.DAMAGE as error:
        numbers = " or ".join(str(annotation.get("id")) for annotation in family.annotations)
        raise ImageError(f"has an annotation, {numbers}, that cannot be read ({error!r})") from error


def _read(family: Family, config: LabelingConfig, size: tuple[int, int], left_out: Collection[str]) -> list[Submission]:
    return [
        answer.as_submission(partial(_submission, _annotations_of(answer, family), config, *size), size)
        for answer in final_answers(family.answers(config), family.corrections(config), left_out)
    ]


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
    annotations: Sequence[Json], config: LabelingConfig, height: int, width: int, answer: SavedAnswer[SavedObject]
) -> Submission:
    results = prompts.on_image(list(_results_of(annotations)), config)
    ids = {result.get("id") for result in results}
    regions = [_region(saved, answer.id, ids, height, width) for saved in answer.objects if isinstance(saved, Outline)]
    return Submission(
        regions=[region for region in regions if region.patch.area],
        sketches=[saved.prompt for saved in answer.objects if isinstance(saved, BarePrompt)],
        is_ground_truth=answer.is_ground_truth,
        is_human=not _is_unchecked_prelabel(annotations, results),
        annotator=answer.author,
        warnings=[*answer.warnings, *_unaccepted(answer, results, config)],
        unread=unread.unread_in(list(_results_of(annotations)), config),
    )


def _results_of(annotations: Sequence[Json]) -> Iterator[Json]:
    for annotation in annotations:
        yield from annotation.get("result") or []


def _is_unchecked_prelabel(annotations: Sequence[Json], results: Sequence[Json]) -> bool:
    """Tell whether an answer is a prediction that stands in for one, or a pre-label that was accepted unseen."""
    if all("model_version" in annotation for annotation in annotations):
        return True
    # Opening an accepted pre-label and updating it takes time, and makes it that person's answer.
    took_no_time = all(annotation.get("lead_time") == 0 for annotation in annotations)
    return took_no_time and all(ACCEPTED in prompts.notes(result) for result in results)


def _unaccepted(answer: SavedAnswer[SavedObject], results: Sequence[Json], config: LabelingConfig) -> Iterator[str]:
    """Yield a warning for what was submitted without the tick. The editor then saves neither a class nor a mask."""
    is_classless = (
        has_guessed_class(saved.result) if isinstance(saved, Outline) else not saved.prompt.labels
        for saved in answer.objects
    )
    if len(config.mask_labels) > 1 and any(is_classless):
        yield f"Answer {answer.id} has a box or ring without a class, so the class of its mask is a guess."
    clicks = None if config.clicks is None else config.clicks.get("name")
    if clicks and any(result.get("from_name") == clicks for result in results):
        yield f"Answer {answer.id} has clicks whose mask nobody accepted, and they are not used."


def _region(outline: Outline, answer: str, ids: Collection[object], height: int, width: int) -> Region:
    """Return an outline as a region. `ids` are those of the results beside it."""
    result = outline.result
    mask = formats.decode(result, height, width)
    confidence = prompts.confidence(result)
    if confidence is not None and result["meta"].get("fingerprint") != formats.fingerprint(result["value"], mask):
        confidence = None  # a hand has changed it
    patch = Patch.of(mask if mask.shape == (height, width) else scale_mask(mask, height, width))
    is_seen = confidence is None or prompts.was_proposed(result) or prompts.clicks(result)
    is_unseen = not is_seen and prompts.came_after_submit(result, ids)
    origins = origins_in([result] if is_unseen else [], is_accepted=False)
    drawn_box = origins[0].prompt.bounds_in_percent.scaled(width / 100, height / 100) if origins else None
    origin, chance = (answer, outline.key), None if confidence is None else prompts.chance(result)
    return Region(
        patch, outline.label, prompts.tool(result), confidence, origin, drawn_box, has_guessed_class(result), chance
    )
