"""An annotation's results as objects: one for each outline, and one for each prompt that still lacks its mask."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from suffice.domain.final_answers import ObjectState
from suffice.imaging.shapes import Box
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import formats, prompts, rings
from suffice_label_studio.results.origins import origins_in
from suffice_label_studio.results.percent_prompts import PercentPrompt


@dataclass(frozen=True)
class Outline:
    """A painted or outlined region. It is the core's `SavedObject`."""

    result: Json
    label: str | None
    results: Sequence[Json]  # all that share its id, such as a second tag's

    @property
    def key(self) -> str:
        return str(self.result.get("id", ""))

    @cached_property
    def state(self) -> ObjectState:
        """Return its checksum and class. A polygon that Suffice has turned into a mask keeps the state that it had."""
        meta = self.result.get("meta") or {}
        is_intact_polygon = "polygon" in meta and meta.get("fingerprint") == self._fingerprint
        checksum = formats.fingerprint_of_points(meta["polygon"]) if is_intact_polygon else self._fingerprint
        return ObjectState(str(checksum), self.label)

    @cached_property
    def places(self) -> list[Box]:
        prompted = [origin.prompt.bounds_in_percent for origin in origins_in([self.result], is_accepted=True)]
        return list(filter(None, [formats.extent_in_percent(self.result), *prompted]))

    @property
    def is_hand_made(self) -> bool:
        return prompts.confidence(self.result) is None or self.result["meta"].get("fingerprint") != self._fingerprint

    @cached_property
    def _fingerprint(self) -> int:
        value = self.result["value"]
        if points := rings.in_percent(self.result):
            return formats.fingerprint_of_points(points)
        return formats.fingerprint(value, formats.decode(self.result, 0, 0))


@dataclass(frozen=True)
class BarePrompt:
    """A box or rough contour without a mask. It is the core's `SavedObject`."""

    prompt: PercentPrompt
    is_hand_made = True

    @property
    def key(self) -> str:
        return self.prompt.id

    @property
    def state(self) -> ObjectState:
        return ObjectState(str(formats.fingerprint_of_points(self.prompt.points)), next(iter(self.prompt.labels), None))

    @property
    def places(self) -> list[Box]:
        return [self.prompt.bounds_in_percent]


SavedObject = Outline | BarePrompt


def saved_objects(results: Sequence[Json], config: LabelingConfig, doubtful: Collection[str] = ()) -> list[SavedObject]:
    """Return the objects on the config's image. In a follow-up, a `doubtful` mask answers no new prompt."""
    results = prompts.on_image(results, config)
    # A second tag repeats a region under its id. The first result stands for them all.
    distinct: dict[object, Json] = {}
    for result in reversed(prompts.outlines(results, config)):
        distinct[result.get("id"), formats.geometry(result)] = result
    outlines = [_outline(result, results, config) for result in reversed(distinct.values())]
    bare = prompts.bare_prompts(results, config, doubtful)
    return [*outlines, *(BarePrompt(prompt) for prompt in bare if config.can_mask(prompt.labels))]


def _outline(result: Json, results: Sequence[Json], config: LabelingConfig) -> Outline:
    label = next(map(config.present_name, prompts.labels(result, results)), None)
    parts = [other for other in results if other is result or ("id" in other and other["id"] == result.get("id"))]
    return Outline(result, label, parts)
