"""The tag that tells an annotator which tool to use. Its note is in the core's wording."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from suffice.domain.forecasts import Forecast
from suffice.domain.reviews import Review
from suffice.domain.tasks import Assignment, Doubt
from suffice.servers.advice import Adviser
from suffice.settings import Settings
from suffice.tools import TOOLS, Shape, Tool
from suffice_cvat import Json

TagValues = dict[str, str]  # by the name of the attribute

LABEL = "suffice"
NO_TOOL = "skip"  # the value of the attribute `tool` on an image that is to be left alone
SKIP: TagValues = {"tool": NO_TOOL, "ambiguity": "0", "note": "Leave this image as it is."}
PASSING_ON = f"To pass the image on, remove the tag {LABEL} and draw nothing."
HOW_TO_DRAW: dict[Shape, str] = {
    "box": "a rectangle, or the Suffice interactor",
    "contour": "a quick polygon, with rough ticked",
    "polygon": "a tight outline, clicked or brushed",
}
LONGEST_NOTE = 4096  # characters, which is CVAT's limit for an attribute


def all_tool_values() -> list[str]:
    """Return the values that `connect` gives to the attribute `tool`, which says what to draw with."""
    return [*TOOLS.drawing, NO_TOOL]


def attribute_specs(tool_values: Sequence[str]) -> list[Json]:
    """Return the tag's attributes, of which `tool` offers those values."""
    return [
        {"name": "tool", "input_type": "select", "values": list(tool_values)},
        {"name": "ambiguity", "input_type": "number", "values": ["0", "100", "1"]},
        {"name": "note", "input_type": "text", "values": [""]},
    ]


@dataclass(frozen=True)
class Tagger:
    """Makes the tags for one project."""

    settings: Settings
    tools: Collection[Tool]  # that the project offers

    def on_image(self, forecast: Forecast, tool: Tool, proposed: int = 0) -> TagValues:
        """Return the tag for an image that comes with so many proposals, and is otherwise drawn with that tool."""
        advice = self._adviser.on_proposals(proposed, tool) if proposed else self._adviser.on_image(forecast, tool)
        return self._tag(tool, forecast.ambiguity, advice.text)

    def on_assignment(self, assignment: Assignment) -> TagValues:
        """Return the tag for a planned image."""
        advice = self._adviser.on_assignment(assignment)
        return self._tag(advice.tool, assignment.forecast.ambiguity if assignment.forecast else 0, advice.text)

    def on_review(self, review: Review, objects: Mapping[str, str]) -> TagValues:
        """Return the tag that asks for a review. `objects` names each region."""
        return self._tag(TOOLS.quickest.name, 0, self._adviser.on_review(review, objects))

    def on_follow_up(self, doubts: Sequence[Doubt], places: Mapping[str, str]) -> TagValues:
        """Return the tag that asks for the doubtful masks to be mended. `places` says where each region is."""
        tool = next((doubt.tool for doubt in doubts if TOOLS[doubt.tool].draws), TOOLS.quickest.name)
        return self._tag(tool, 0, self._adviser.on_follow_up(doubts, places))

    @property
    def _adviser(self) -> Adviser:
        return Adviser(self.settings, [tool for tool in TOOLS.drawing if tool in self.tools], how_to_draw=HOW_TO_DRAW)

    def _tag(self, tool: Tool, ambiguity: float, note: str) -> TagValues:
        drawing = self._adviser.drawing_tool(tool)
        return {"tool": drawing, "ambiguity": str(round(100 * ambiguity)), "note": note[:LONGEST_NOTE]}


def caption(values: TagValues) -> str:
    """Return the words that the editor shows on the image that has this tag."""
    return values["note"] if values["tool"] == NO_TOOL else f"{values['note']} {PASSING_ON}"


def settings_in_notes(settings: Settings) -> str:
    """Return a text that changes with any setting that changes what a note says."""
    return f"kind={settings.kind} ambiguity_threshold={settings.ambiguity_threshold}"


def tool_in(values: TagValues) -> Tool | None:
    """Return the tool that a tag advises, or None if the image is to be left alone or the tool is not installed."""
    return values["tool"] if values.get("tool") in TOOLS.names else None
