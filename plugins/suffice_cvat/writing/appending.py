"""Putting a mask beside each rough polygon or box that was saved without one."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial

from suffice.errors import PromptError
from suffice.imaging.images import decode_image
from suffice.segment import Engine
from suffice.segment.prompts import segment_prompts
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format import objects
from suffice_cvat.format.frames import CvatJob
from suffice_cvat.format.labels import NOTE, Labels
from suffice_cvat.format.shapes import SavedShape
from suffice_cvat.reading.history import ImageHistory, prompts_to_outline

log = logging.getLogger(__name__)


def append_masks(
    history: ImageHistory, api: ProjectApi, labels: Labels, engine: Callable[[], Engine], mask_earlier_boxes: bool
) -> int:
    """Give a mask to each of the image's bare prompts, and return the number of writes.

    The job may be open in someone's editor. A write holds only our own shapes, and the editor saves only what its user
    has changed, so neither undoes the other.
    """
    image = cache(lambda: decode_image(api.read_image(history.frame)))
    writes = 0
    for job_frame in history.job_frames:
        # Without its note, a mask would be taken for an object of its own.
        prompts = [
            prompt
            for prompt in prompts_to_outline(job_frame, mask_earlier_boxes)
            if labels.has_attribute(prompt.saved["label_id"], NOTE["name"])
        ]
        outdated = objects.outdated_outlines(job_frame.shapes)
        warn = partial(_warn_of_skipped_prompt, history.name, job_frame.job)
        additions, replacements = [], []
        for prompt, segmentation in segment_prompts(prompts, image, engine, warn):
            outline = prompt.new_outline(segmentation, labels)
            if prompt.id in outdated:
                replacements.append((outdated[prompt.id], outline))
            else:
                additions.append(outline)
        writes += api.annotate(job_frame.job.id, "create", [], additions)
        if replacements:
            writes += _replace_outlines(api, job_frame.job, replacements)
    return writes


def _replace_outlines(api: ProjectApi, job: CvatJob, replacements: Sequence[tuple[SavedShape, Json]]) -> int:
    """Write each new outline over the old, unless a hand has changed that since it was read. Count the writes."""
    on_server = api.annotations(job.id)["shapes"]
    updates = [new | {"id": int(old.id)} for old, new in replacements if old.saved in on_server]
    return api.annotate(job.id, "update", [], updates)


def _warn_of_skipped_prompt(image_name: str, job: CvatJob, prompt: SavedShape, error: PromptError) -> None:
    log.warning("%s: a %s in job %s gets no mask. %s", image_name, prompt.tool, job.id, error)
