"""The core's advice, as the result that the editor shows above the image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from suffice.domain.forecasts import LIKELY, Forecast
from suffice.domain.tasks import Assignment, Doubt, Task
from suffice.servers.advice import UNREADABLE, Adviser, whereabouts
from suffice.settings import Settings
from suffice.tools import TOOLS, Tool
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import ADVICE, BOARD, NOTICE, LabelingConfig
from suffice_label_studio.results.origins import MaskOrigin, origins_in

ID = ADVICE
HURRIED = "That came before the last mask did. Check that the last one is there, and has its class."


@dataclass(frozen=True)
class AdviceArea:
    """Makes the results that fill a project's advice area. Each is in a list, which is empty without such an area."""

    config: LabelingConfig
    settings: Settings
    has_backend: bool = True  # without one, no prompt becomes a mask

    @cached_property
    def adviser(self) -> Adviser:
        offered = None if self.config.advice is None else self.config.tools
        if offered and not self.has_backend:
            offered = tuple(tool for tool in offered if TOOLS[tool].shape in ("none", "polygon"))
        return Adviser(self.settings, offered, scores_shown="in the list of regions", when_empty="just submit")

    def likely_tool(self, forecast: Forecast) -> Tool:
        """Return the tool for a task that no plan covers: of those offered, the quickest that is likely to suffice."""
        offered = [tool for tool in self.adviser.offered or () if TOOLS[tool].may_start]
        if not offered:
            return forecast.tool
        return next((tool for tool in offered if forecast.chance(tool) >= LIKELY), offered[-1])

    def on_assignment(self, assignment: Assignment) -> list[Json]:
        """Return the advice for a planned task."""
        if assignment.forecast is None:
            return self.message(UNREADABLE)
        return self.on_task(assignment.task, assignment.forecast, assignment.tool)

    def on_task(self, task: Task, forecast: Forecast, tool: Tool) -> list[Json]:
        """Return the advice to use that tool, with the tool, the ambiguity and the proposals' number in its `meta`."""
        advice = self.adviser.on_task(task, forecast, tool)
        proposed = {"proposed": len(task.offer.chances)} if task.offer and task.offer.chances else {}
        return self.message(advice.text, tool=advice.tool, ambiguity=forecast.ambiguity, **proposed)

    def on_follow_up(self, doubts: Sequence[Doubt], results: Sequence[Json]) -> list[Json]:
        """Return the request to mend the doubtful masks among those results."""
        origins = origins_in(results, is_accepted=True)
        places = {origin.region: whereabouts(origin.bounds_in_percent, 100, 100) for origin in origins}
        return self.message(self.adviser.on_follow_up(doubts, places))

    def on_new_masks(
        self, masks: Sequence[Json], refined: MaskOrigin | None, opening: Json | None, is_hurried: bool = False
    ) -> list[Json]:
        """Return what there is to say about the masks of a reply.

        Without an area for notices, that takes the place of the `opening` advice, until a later reply brings it back.
        """
        rated = (mask["meta"] for mask in masks if "score" in mask)
        weakest = min(rated, key=lambda meta: meta["confidence"], default=None)
        warnings = [HURRIED] if is_hurried else []
        if weakest and (warning := self.adviser.on_low_confidence(weakest["confidence"], weakest["tool"])):
            warnings.append(warning)
        # The editor gives a mask the class of its correction, and the class that we know may be seconds old.
        if refined and len(self.config.mask_labels) > 1:
            warnings.append(f"The corrected mask's class is {', '.join(refined.prompt.labels)}.")
        if self.config.notice is not None:
            return self.notice(" ".join(warnings))
        if opening and not warnings:
            return [opening]
        text = " ".join(warnings) or (f"Confidence {weakest['confidence']:.2f}." if weakest else "Corrected.")
        return self.message(text, **_meta(opening))

    def notice(self, text: str) -> list[Json]:
        """Return the result that shows a sentence below the advice, or in its place if the project has no such line."""
        if self.config.notice is None:
            return self.message(text)
        return [self._text(NOTICE, NOTICE, text) | {"to_name": BOARD}]

    def message(self, text: str, /, **meta: object) -> list[Json]:
        """Return the result that shows any sentence as the advice."""
        if self.config.advice is None:
            return []
        return [self._text(ID, self.config.advice.attrib["name"], text) | {"meta": meta}]

    def _text(self, region: str, tag: str, text: str) -> Json:
        place = {"from_name": tag, "to_name": self.config.image.get("name")}
        return {"id": region, **place, "type": "textarea", "readonly": True, "value": {"text": [text]}}


def shown_by(prediction: Json) -> Json | None:
    """Return the advice among the results of a prediction, or of an annotation that began as one."""
    return next((result for result in prediction["result"] or [] if result.get("id") == ID), None)


def advised_tool(prediction: Json) -> Tool | None:
    """Return the tool that a prediction's advice names, or None if it names none that is installed."""
    name = _meta(shown_by(prediction)).get("tool")
    return name if name in TOOLS.names else None


def objects_proposed(annotation: Json) -> int:
    """Count the proposals that an annotation opened with, going by its advice."""
    return int(_meta(shown_by(annotation)).get("proposed", 0))


def _meta(advice: Json | None) -> Json:
    if advice is None:
        return {}
    return advice.get("meta") or {}
