"""The tag that tells an annotator which tool to use. Its note is in the core's wording."""

from collections.abc import Mapping, Sequence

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


def on_image(forecast: Forecast, tool: Tool, settings: Settings, proposed: int = 0) -> TagValues:
    """Return the tag for an image that comes with so many proposals, and is otherwise drawn with that tool."""
    adviser = _adviser(settings)
    advice = adviser.on_proposals(proposed, tool) if proposed else adviser.on_image(forecast, tool)
    return _tag(tool, forecast.ambiguity, advice.text)


def on_assignment(assignment: Assignment, settings: Settings) -> TagValues:
    """Return the tag for a planned image."""
    advice = _adviser(settings).on_assignment(assignment)
    return _tag(advice.tool, assignment.forecast.ambiguity if assignment.forecast else 0, advice.text)


def on_review(review: Review, objects: Mapping[str, str], settings: Settings) -> TagValues:
    """Return the tag that asks for a review. `objects` names each region."""
    return _tag(TOOLS.quickest.name, 0, _adviser(settings).on_review(review, objects))


def on_follow_up(doubts: Sequence[Doubt], places: Mapping[str, str], settings: Settings) -> TagValues:
    """Return the tag that asks for the doubtful masks to be mended. `places` says where each region is."""
    tool = next((doubt.tool for doubt in doubts if TOOLS[doubt.tool].draws), TOOLS.quickest.name)
    return _tag(tool, 0, _adviser(settings).on_follow_up(doubts, places))


def settings_in_notes(settings: Settings) -> str:
    """Return a text that changes with any setting that changes what a note says."""
    return f"kind={settings.kind} ambiguity_threshold={settings.ambiguity_threshold}"


def tool_in(values: TagValues) -> Tool | None:
    """Return the tool that a tag advises, or None if the image is to be left alone or the tool is not installed."""
    return values["tool"] if values.get("tool") in TOOLS.names else None


def _adviser(settings: Settings) -> Adviser:
    return Adviser(settings, TOOLS.drawing, how_to_draw=HOW_TO_DRAW)


def _tag(tool: Tool, ambiguity: float, note: str) -> TagValues:
    tool = tool if TOOLS[tool].draws else TOOLS.quickest.name
    return {"tool": tool, "ambiguity": str(round(100 * ambiguity)), "note": note[:LONGEST_NOTE]}
