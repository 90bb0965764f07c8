"""Putting a mask beside each rough polygon or box that was saved without one."""

import logging
from collections.abc import Callable
from functools import cache

from suffice.errors import PromptError
from suffice.imaging.images import decode_image
from suffice.segment import Engine
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format import objects
from suffice_cvat.format.labels import NOTE, Labels
from suffice_cvat.reading.history import ImageHistory, to_outline

log = logging.getLogger(__name__)


def append_masks(
    history: ImageHistory, remote: ProjectApi, labels: Labels, engine: Callable[[], Engine], masks_earlier: bool
) -> int:
    """Counts the writes. Each holds only our own shapes, so it cannot undo what someone saves meanwhile."""
    image, writes = cache(lambda: decode_image(remote.image(history.frame))), 0
    for sheet in history.sheets:
        new, renewed, outdated = [], [], objects.outdated(sheet.shapes)
        for each in to_outline(sheet, masks_earlier):
            if not labels.attributes(each.saved["label_id"], {NOTE["name"]: ""}):
                continue  # without its note, the mask would be taken for an object of its own
            try:
                found = engine().segment(image(), each.prompt(*image().shape[:2]))
            except PromptError as error:
                log.warning("%s: a %s in job %s gets no mask. %s", history.name, each.tool, sheet.job.id, error)
                continue
            if each.id in outdated:
                renewed.append(each.outlined(found, labels) | {"id": int(outdated[each.id].id)})
            else:
                new.append(each.outlined(found, labels))
        writes += remote.annotate(sheet.job.id, "create", [], new)
        if renewed:  # unless a hand has changed the mask since it was read
            saved = remote.client.call("jobs.retrieve_annotations", id=sheet.job.id)["shapes"]
            intact = {each.saved["id"] for each in outdated.values() if each.saved in saved}
            writes += remote.annotate(sheet.job.id, "update", [], [each for each in renewed if each["id"] in intact])
    return writes
