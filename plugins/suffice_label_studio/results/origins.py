"""Which mask a click means.

The editor sends clicks without the box or the mask. So every mask carries its prompt in its `meta`, and
is found again in the caller's draft or the task's pre-annotations. A draft lags by some seconds and
never holds a mask that is not accepted yet, so the newest masks are also remembered here. Requests name
no user, so a remembered mask counts as the caller's only if their request or draft shows that it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from suffice.errors import SufficeError
from suffice.imaging.shapes import Box, box_area
from suffice.schemas import Schema, stored
from suffice_label_studio import Json
from suffice_label_studio.results.percent_prompts import PercentClick, PercentPrompt


@stored("region", "drawn", "extent", "accepted")
@dataclass(frozen=True)
class MaskOrigin:
    """A mask that Suffice made."""

    region: str  # its id
    drawn: PercentPrompt
    extent: Box | None = None
    accepted: bool = False  # if so, its class is the one that the annotator chose

    def as_meta(self) -> Json:
        return {"made": SCHEMA.dump(self, exclude={"accepted"}, exclude_defaults=True)}

    def distance(self, mark: PercentClick) -> float:
        boxes = [self.drawn.bounds, *([self.extent] if self.extent else [])]
        return min(max(box.x0 - mark.x, mark.x - box.x1, box.y0 - mark.y, mark.y - box.y1, 0) for box in boxes)

    @property
    def area(self) -> float:
        return box_area(self.extent or self.drawn.bounds)


SCHEMA = Schema(MaskOrigin, "A mask's prompt")


def origins_in(holders: Sequence[Json], accepted: bool) -> list[MaskOrigin]:
    """Our masks among the results of those predictions, drafts or annotations."""
    found = []
    for result in (result for holder in holders for result in holder.get("result") or []):
        try:
            made = SCHEMA.load(result["meta"]["made"])
            drawn = replace(made.drawn, labels=tuple(result["value"][result["type"]]))
            found.append(MaskOrigin(result["id"], drawn, made.extent, accepted))
        except (KeyError, TypeError, SufficeError):
            continue  # not one of ours
    return found
