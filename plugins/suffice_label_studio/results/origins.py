"""The record, in a mask's `meta`, of the prompt from which Suffice made it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from suffice.errors import SufficeError
from suffice.imaging.shapes import Box, box_area
from suffice.schemas import Schema, stored
from suffice_label_studio import Json
from suffice_label_studio.results.percent_prompts import PercentClick, PercentPrompt


@stored("region", prompt="drawn", extent_in_percent="extent", is_accepted="accepted")
@dataclass(frozen=True)
class MaskOrigin:
    """Where a mask comes from, which is all that is needed to make it again."""

    region: str  # the mask's id
    prompt: PercentPrompt
    extent_in_percent: Box | None = None  # the mask's bounding box, once it has been made
    is_accepted: bool = False  # if so, its class is the one that the annotator chose

    def as_meta(self) -> Json:
        return {"made": SCHEMA.dump(self, exclude={"is_accepted"}, exclude_defaults=True)}

    @property
    def bounds_in_percent(self) -> Box:
        """Return the mask's bounding box, or the prompt's while there is no mask."""
        return self.extent_in_percent or self.prompt.bounds_in_percent

    @property
    def area(self) -> float:
        return box_area(self.bounds_in_percent)

    def distance(self, click: PercentClick) -> float:
        """Return how far, in percent, the click is outside the bounding box of the mask or of its prompt."""
        boxes = self.prompt.bounds_in_percent, self.bounds_in_percent
        return min(max(box.x0 - click.x, click.x - box.x1, box.y0 - click.y, click.y - box.y1, 0) for box in boxes)


SCHEMA = Schema(MaskOrigin, "A mask's prompt")


def origins_in(results: Iterable[Json], is_accepted: bool) -> list[MaskOrigin]:
    """Return the origin of each mask that Suffice made, with the id and the class that the mask has now."""
    origins = []
    for result in results:
        try:
            origin = SCHEMA.load(result["meta"]["made"])
            prompt = replace(origin.prompt, labels=tuple(result["value"][result["type"]]))
            origins.append(MaskOrigin(result["id"], prompt, origin.extent_in_percent, is_accepted))
        except (KeyError, TypeError, SufficeError):
            continue  # not one of ours
    return origins
