"""The tag that tells an annotator which tool to use."""

from collections.abc import Mapping, Sequence

from suffice.domain.forecasts import Forecast
from suffice.domain.tasks import Assignment, Doubt
from suffice.servers.advice import is_ambiguous
from suffice.settings import Settings
from suffice.tools import TOOLS, Tool
from suffice_cvat import Json

TagValues = dict[str, str]  # by attribute

LABEL = "suffice"
ATTRIBUTES: list[Json] = [
    {"name": "tool", "input_type": "select", "values": [*TOOLS.names, "skip"]},
    {"name": "ambiguity", "input_type": "number", "values": ["0", "100", "1"]},
    {"name": "note", "input_type": "text", "values": [""]},
]
SKIP: TagValues = {"tool": "skip", "ambiguity": "0", "note": "Leave this image as it is."}
HOW = {"box": "a box", "contour": "a quick polygon, with rough ticked", "polygon": "a tight polygon or the brush"}
LONGEST = 4096  # characters in an attribute


def on_image(forecast: Forecast, tool: Tool, settings: Settings) -> TagValues:
    note = f"Use {HOW[tool]}{', for each object' * (settings.kind == 'instances')}."
    if is_ambiguous(forecast, settings):
        note += " People may differ here, so draw the main object as you see it."
    return {"tool": tool, "ambiguity": str(round(100 * forecast.ambiguity)), "note": note}


def on_assignment(assignment: Assignment, settings: Settings) -> TagValues:
    return on_image(assignment.forecast or Forecast(0, {}), assignment.tool, settings)


def on_follow_up(doubts: Sequence[Doubt], places: Mapping[str, str]) -> TagValues:
    """`places` say where each region is."""
    requests = (f"the {each.label} {places.get(each.region, 'here')} with {HOW[each.tool]}" for each in doubts)
    note = f"A second look. Leave what is right. Delete and redraw {'; '.join(requests)}."
    return {"tool": doubts[0].tool, "ambiguity": "0", "note": note[:LONGEST]}


def tool_in(advice: TagValues) -> Tool | None:
    """None where the image is to be left alone."""
    return next((tool for tool in TOOLS.names if tool == advice.get("tool")), None)
