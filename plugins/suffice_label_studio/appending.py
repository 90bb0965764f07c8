"""Putting a mask beside each box or ring that was submitted without one."""

import logging
from collections.abc import Callable
from functools import cache

from suffice.errors import PromptError, SufficeError
from suffice.images import Image, decode_image
from suffice.segment import Engine
from suffice.settings import Settings
from suffice_label_studio import Json, media, merging, prompts, results
from suffice_label_studio.answers import submitted
from suffice_label_studio.client import Client, Refused
from suffice_label_studio.config import LabelingConfig
from suffice_label_studio.drawn import Drawn
from suffice_label_studio.follow_ups import Family, Link

log = logging.getLogger(__name__)

GUESSED = "The prompt had no class, so this is the first"


def append_masks(
    family: Family, client: Client, config: LabelingConfig, settings: Settings, engine: Callable[[], Engine]
) -> int:
    """A write replaces the whole annotation. So the masks are made first, and then it is read again and written."""
    number = family.task["id"]

    @cache
    def image() -> Image:
        return decode_image(media.read_image(client, f"tasks/{number}", config.image_address(family.task["data"])))

    writes = 0
    for task, link in [(family.task, None), *family.follow_ups]:
        for annotation in submitted(task):
            masks = {}
            for drawn in _bare(annotation, link, config):
                try:
                    masks[drawn] = results.mask(results.planned(drawn, config, settings), image(), engine(), config)[0]
                except PromptError as error:
                    log.warning("Task %s: one %s gets no mask. %s", number, drawn.means, error)
                    continue
                if not (drawn.labels or settings.label) and len(config.mask_labels) > 1:
                    masks[drawn]["meta"]["text"].append(GUESSED)
            writes += bool(masks) and _append(client, annotation["id"], masks, link, config)
    return writes


def _append(
    client: Client, annotation: int, masks: dict[Drawn, Json], link: Link | None, config: LabelingConfig
) -> bool:
    path = f"/api/annotations/{annotation}/"
    try:
        current = client.call("GET", path)
        due = [masks[drawn] for drawn in _bare(current, link, config) if drawn in masks]
        if due:
            client.call("PATCH", path, {"result": [*current["result"], *due]})
    except Refused as error:
        if error.status >= 500 or error.status == 401:
            raise
        log.warning("Annotation %s gets no mask. %s", annotation, error)
        return False
    return bool(due)


def _bare(annotation: Json, link: Link | None, config: LabelingConfig) -> list[Drawn]:
    """Those whose class a mask can have."""
    try:
        found = annotation["result"] or []
        drawn = prompts.bare_prompts(
            merging.without_redrawn(found, link.doubtful, link.given) if link else found, config
        )
    except (SufficeError, KeyError, TypeError, ValueError):  # `answers` has reported it
        return []
    return [each for each in drawn if set(each.labels) <= set(config.mask_labels)]
