"""The masks that an editor has saved or was opened with, whoever made them, and how a click replaces one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suffice.domain.clicks import after_clicks, before_clicks
from suffice.imaging.images import Mask
from suffice.imaging.masks import scale_mask
from suffice.segment import Segmentation
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import formats, masks, prompts
from suffice_label_studio.results.origins import MaskOrigin, origins_in
from suffice_label_studio.results.percent_prompts import PercentClick, PercentPrompt


@dataclass(frozen=True)
class SavedMask:
    """One region in the project's mask tag."""

    result: Json
    attributes: Sequence[Json]  # the other results under its id, such as a choice for this region
    origin: MaskOrigin  # where Suffice did not make it, its bounding box stands in for a prompt

    @cached_property
    def pixels(self) -> Mask:
        return formats.decode(self.result, self.result["original_height"], self.result["original_width"])

    @property
    def is_edited(self) -> bool:
        """Tell whether a hand has changed it since Suffice made it."""
        made_as = (self.result.get("meta") or {}).get("fingerprint")
        return made_as is not None and made_as != formats.fingerprint(self.result["value"], self.pixels)

    @property
    def awaits_clicks(self) -> bool:
        """Tell whether a follow-up has sent it back for clicks."""
        return prompts.EARLIER_CLICKS in (self.result.get("meta") or {})

    def at_size(self, height: int, width: int) -> Mask:
        return self.pixels if self.pixels.shape == (height, width) else scale_mask(self.pixels, height, width)

    def gap(self, click: PercentClick) -> float:
        """Return how far, in percent, the click is from its nearest pixel. It is 0 on the mask."""
        (height, width), (rows, columns) = self.pixels.shape, np.nonzero(self.pixels)
        across, down = (
            columns - min(int(click.x / 100 * width), width - 1),
            rows - min(int(click.y / 100 * height), height - 1),
        )
        return float(100 * np.hypot(across / width, down / height).min(initial=2))

    def corrected(self, origin: MaskOrigin, mask: Mask, config: LabelingConfig) -> tuple[list[Json], MaskOrigin]:
        """Return the results that replace it with a mask which has the clicks of `origin`, and that mask's origin."""
        earlier = None if self.is_edited else prompts.confidence(self.result)
        unclicked = before_clicks(earlier or 0, self.origin.prompt.corrective_clicks)
        result, origin = masks.as_result(
            origin, Segmentation(mask, after_clicks(unclicked, origin.prompt.corrective_clicks)), config
        )
        meta = {
            name: value
            for name, value in (self.result.get("meta") or {}).items()
            if name not in ("confidence", "polygon")
        }
        if earlier is None:  # it stays a hand's work, or another model's
            del result["score"]
            result["meta"] = {name: result["meta"][name] for name in ("fingerprint", "made")}
        if prompts.was_proposed(self.result) or not self.origin.is_accepted:
            meta.setdefault("chance", None)  # since the editor takes every reply for a person's own drawing
        return [result | {"meta": meta | result["meta"]}, *self.attributes], origin


def saved_masks(results: Sequence[Json], config: LabelingConfig, is_accepted: bool) -> dict[str, SavedMask]:
    """Return the masks among those results by their ids, in order. An empty one is left out."""
    found, tag = {}, None if config.mask is None else config.mask.get("name")
    for result in prompts.outlines(results, config):
        if result.get("from_name") != tag or not {"id", "original_height", "original_width"} <= result.keys():
            continue
        if origin := next(iter(origins_in([result], is_accepted)), None) or _stand_in(result, results, is_accepted):
            attributes = [other for other in results if other.get("id") == result["id"] and other is not result]
            found[result["id"]] = SavedMask(result, attributes, origin)
    return found


def _stand_in(result: Json, results: Sequence[Json], is_accepted: bool) -> MaskOrigin | None:
    if not (box := formats.extent_in_percent(result)):
        return None
    corners = (box.x0, box.y0), (box.x1, box.y1)
    prompt = PercentPrompt(f"{result['id']}-box", "box", corners, prompts.labels(result, results))
    return MaskOrigin(result["id"], prompt, box, is_accepted)
