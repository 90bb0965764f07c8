"""Reading boxes and rings out of Label Studio's results, whose coordinates are percentages."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.projects import TOOLS, Tool
from suffice.shapes import Box, Contour, Point, Prompt, bounding_box
from suffice_label_studio import Json, rle
from suffice_label_studio.config import LabelingConfig

BOXES = ("rectangle", "rectanglelabels")
POINTS = ("keypoint", "keypointlabels")
POLYGONS = ("polygon", "polygonlabels")
OUTLINES = (*POLYGONS, "brush", "brushlabels", "bitmask", "bitmasklabels")
# A click closes a ring when it is this near the first: in percent of the image, and of the ring's reach.
NEAR_IN_IMAGE, NEAR_IN_RING = 3.5, 0.2


@dataclass(frozen=True)
class Drawn:
    """A box or ring as someone left it."""

    id: str
    tool: Tool
    points: tuple[Point, ...]  # in percent: a box's two corners, or a ring
    labels: tuple[str, ...]
    rotation: float = 0  # of a box, in degrees clockwise about its first corner

    def prompt(self, height: int, width: int) -> Prompt:
        points = np.array(self.points) * (width / 100, height / 100)
        if self.tool == "contour":
            return Contour([points.tolist()])
        (x0, y0), (x1, y1) = points.tolist()
        if not self.rotation:
            return Box(x0, y0, x1, y1)
        cos, sin = math.cos(math.radians(self.rotation)), math.sin(math.radians(self.rotation))
        corners = (0, 0), (x1 - x0, 0), (x1 - x0, y1 - y0), (0, y1 - y0)
        return Contour([[(x0 + x * cos - y * sin, y0 + x * sin + y * cos) for x, y in corners]])


def live_prompts(results: Sequence[Json]) -> list[Drawn]:
    """What an annotator is asking masks for. Nothing while a ring is still open."""
    drawn = [_box(result, results) for result in _of_type(results, BOXES)]
    drawn += [_polygon(result, results) for result in _of_type(results, POLYGONS)]
    by_tag = defaultdict(list)
    for point in _of_type(results, POINTS):
        by_tag[point.get("from_name")].append(point)
    for points in by_tag.values():
        rings, unclosed = _rings(points)
        if unclosed:
            return []
        drawn += [_ring(ring, results) for ring in rings]
    return drawn


def bare_prompts(results: Sequence[Json], config: LabelingConfig) -> list[Drawn]:
    """The boxes and rough outlines in saved results that have no mask or exact outline beside them."""
    results = [result for result in results if result.get("to_name") == config.image.get("name")]
    drawn = [_box(result, results) for result in _of_type(results, BOXES)]
    drawn += [_polygon(result, results) for result in _of_type(results, POLYGONS) if _is_rough(result, config)]
    if config.contour is not None:
        name = config.contour.get("name")
        rings, unclosed = _rings([p for p in _of_type(results, POINTS) if p.get("from_name") == name])
        drawn += [_ring(ring, results) for ring in [*rings, unclosed] if len(ring) >= 3]
    extents = [extent for result in _outlines(results, config) if (extent := _extent(result))] if drawn else []
    return [each for each in drawn if not any(_overlap(_bounds(each.points), e) > 0.5 for e in extents)]


def tools_used(results: Sequence[Json], config: LabelingConfig) -> tuple[Tool, ...]:
    """One tool for each object. An outline that Suffice did not make took as long as a polygon."""
    tools: list[Tool] = [each.tool for each in bare_prompts(results, config)]
    for result in {result.get("id", id(result)): result for result in _outlines(results, config)}.values():
        tools.append(next((tool for tool in TOOLS if tool == _meta(result).get("tool")), "polygon"))
    return tuple(tools)


def _of_type(results: Sequence[Json], types: Sequence[str]) -> list[Json]:
    return [result for result in results if result.get("type") in types and result.get("value")]


def _meta(result: Json) -> Json:
    return result.get("meta") or {}


def _is_rough(result: Json, config: LabelingConfig) -> bool:
    marked = bool(_meta(result).get("rough")) or config.is_rough(result.get("from_name", ""))
    return result["type"] in POLYGONS and marked


def _outlines(results: Sequence[Json], config: LabelingConfig) -> list[Json]:
    return [result for result in _of_type(results, OUTLINES) if not _is_rough(result, config)]


def _labels(region: Json, results: Sequence[Json]) -> tuple[str, ...]:
    """A region's own labels, or those that a separate `Labels` tag put under the same id."""
    for result in [region, *(r for r in results if "id" in r and r["id"] == region.get("id"))]:
        kind = result.get("type", "")
        if kind.endswith("labels") and (labels := result["value"].get(kind)):
            return tuple(labels)
    return ()


def _box(result: Json, results: Sequence[Json]) -> Drawn:
    x, y, width, height = (float(result["value"][key]) for key in ("x", "y", "width", "height"))
    rotation = float(result["value"].get("rotation") or 0) % 360
    return Drawn(result.get("id", ""), "box", ((x, y), (x + width, y + height)), _labels(result, results), rotation)


def _polygon(result: Json, results: Sequence[Json]) -> Drawn:
    points = tuple((float(x), float(y)) for x, y in result["value"]["points"])
    return Drawn(result.get("id", ""), "contour", points, _labels(result, results))


def _ring(points: Sequence[Json], results: Sequence[Json]) -> Drawn:
    return Drawn(points[0].get("id", ""), "contour", tuple(map(_place, points)), _labels(points[0], results))


def _place(point: Json) -> Point:
    return float(point["value"]["x"]), float(point["value"]["y"])


def _rings(points: Sequence[Json]) -> tuple[list[list[Json]], list[Json]]:
    """Clicks in order, split into closed rings and the clicks that are left over."""
    rings: list[list[Json]] = []
    current: list[Json] = []
    for point in points:
        if rings and not current and _closes(rings[-1], point):  # one more click towards the start
            rings[-1].append(point)
        elif _closes(current, point):
            rings, current = [*rings, [*current, point]], []
        else:
            current.append(point)
    return rings, current


def _closes(ring: Sequence[Json], point: Json) -> bool:
    if len(ring) < 3:
        return False
    start = _place(ring[0])
    reach = max(math.dist(start, _place(each)) for each in ring)
    return math.dist(start, _place(point)) <= min(NEAR_IN_IMAGE, NEAR_IN_RING * reach)


def _extent(outline: Json) -> Box | None:
    """An outline's bounding box, in percent."""
    value = outline["value"]
    if value.get("points"):
        return _bounds(value["points"])
    height, width = outline.get("original_height"), outline.get("original_width")
    if not ("rle" in value and height and width and (mask := rle.decode(value["rle"], height, width)).any()):
        return None
    box = bounding_box(mask)
    return Box(box.x0 * 100 / width, box.y0 * 100 / height, box.x1 * 100 / width, box.y1 * 100 / height)


def _bounds(points: Sequence[Point]) -> Box:
    return Box(*np.min(points, axis=0), *np.max(points, axis=0))


def _overlap(first: Box, second: Box) -> float:
    across = min(first.x1, second.x1) - max(first.x0, second.x0)
    down = min(first.y1, second.y1) - max(first.y0, second.y0)
    shared = max(0, across) * max(0, down)
    areas = sum((box.x1 - box.x0) * (box.y1 - box.y0) for box in (first, second))
    return shared / (areas - shared) if shared else 0
