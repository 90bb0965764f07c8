"""A task's annotations as masks: everything that people leave in the editor."""

import logging
from collections.abc import Sequence

from suffice.archives import Region, Submission
from suffice.errors import ImageError, SufficeError
from suffice.forecast.foreground import scale_mask
from suffice.limits import require_pixels
from suffice.patches import Patch
from suffice_label_studio import Json, formats, prompts
from suffice_label_studio.answers import author
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.results import ACCEPTED

log = logging.getLogger(__name__)

READ = (*prompts.OUTLINES, *prompts.BOXES, *prompts.POINTS, "labels")
GEOMETRY = {"x", "points", "vertices", "rle", "imageDataURL"}  # what the value of any region has one of


def latest(annotations: Sequence[Json]) -> list[Json]:
    """Each person's newest, oldest first; but ground truth is never superseded. No author means a person apart."""
    last: dict[object, Json] = {}
    for each in annotations:
        person = author(each) if each.get("completed_by") else id(each)
        if each.get("ground_truth") or not last.get(person, {}).get("ground_truth"):
            last.pop(person, None)
            last[person] = each
    return list(last.values())


def size(annotations: Sequence[Json]) -> tuple[int, int] | None:
    sizes = ((r.get("original_height"), r.get("original_width")) for a in annotations for r in a.get("result") or [])
    return next(((round(height), round(width)) for height, width in sizes if height and width), None)


def submissions(annotations: Sequence[Json], config: LabelingConfig, height: int, width: int) -> list[Submission]:
    require_pixels(height, width)
    return [_submission(each, config, height, width) for each in latest(annotations)]


def _submission(annotation: Json, config: LabelingConfig, height: int, width: int) -> Submission:
    try:
        results = [r for r in annotation.get("result") or [] if r.get("to_name") == config.image.get("name")]
        # A second tag repeats a region under its id.
        outlines = {(r.get("id"), formats.geometry(r)): r for r in reversed(prompts.outlines(results, config))}
        regions = [_region(each, annotation, results, height, width) for each in reversed(outlines.values())]
        sketches = prompts.bare_prompts(results, config)
        unread = {str(r.get("type")) for r in results if r.get("type") not in READ and GEOMETRY & {*r.get("value", ())}}
    except (SufficeError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise ImageError(f"has an annotation, {annotation.get('id')}, that cannot be read ({error!r})") from error
    if unread:
        log.warning("Annotation %s: regions of type %s are not read.", annotation.get("id"), ", ".join(unread))
    # Opening an accepted pre-label and updating it takes time, and makes it that person's answer.
    is_accepted = annotation.get("lead_time") == 0 and all(ACCEPTED in prompts.notes(r) for r in results)
    is_human = not (is_accepted or "model_version" in annotation)
    kept = [each for each in regions if each.patch.area]
    person = author(annotation) if annotation.get("completed_by") else ""
    return Submission(kept, sketches, bool(annotation.get("ground_truth")), is_human, person)


def _region(result: Json, annotation: Json, results: Sequence[Json], height: int, width: int) -> Region:
    mask = formats.decode(result, height, width)
    confidence = prompts.confidence(result)
    if confidence is not None and result["meta"].get("fingerprint") != formats.fingerprint(result["value"], mask):
        confidence = None  # a hand has changed it
    patch = Patch.of(mask if mask.shape == (height, width) else scale_mask(mask, height, width))
    origin = str(annotation.get("id", "")), str(result.get("id", ""))
    return Region(patch, next(iter(prompts.labels(result, results)), None), prompts.tool(result), confidence, origin)
