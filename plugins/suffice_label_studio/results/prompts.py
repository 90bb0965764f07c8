"""Reading boxes, rings and clicks out of Label Studio's results, whose coordinates are percentages."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from suffice.domain.bare_prompts import Footprint, bare_positions
from suffice.imaging.shapes import Point
from suffice.tools import Tool
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import LabelingConfig
from suffice_label_studio.results import formats
from suffice_label_studio.results.percent_prompts import PercentClick, PercentPrompt

BOXES = ("rectangle", "rectanglelabels")
POINTS = ("keypoint", "keypointlabels")
POLYGONS = ("polygon", "polygonlabels")
OUTLINES = (*POLYGONS, "brush", "brushlabels", "bitmask", "bitmasklabels")
# A click closes a ring when it is this near the first: in percent of the image, and of the ring's reach.
NEAR_IN_IMAGE, NEAR_IN_RING = 3.5, 0.2
PRICED_AS: dict[str, Tool] = {"clicks": "box", "box": "box", "contour": "contour"}


def live_prompts(results: Sequence[Json], config: LabelingConfig) -> list[PercentPrompt]:
    """The boxes and rings that an annotator is asking masks for. Nothing while a ring is still open."""
    if _is_drawing_a_ring(results, config):
        return []
    drawn = [_box(result, results) for result in _of_type(results, BOXES)]
    drawn += [_polygon(result, results) for result in _of_type(results, POLYGONS)]
    return drawn + [_ring(ring, results) for ring in _rings(_ring_points(results, config))[0]]


def live_clicks(results: Sequence[Json], config: LabelingConfig) -> tuple[tuple[PercentClick, ...], tuple[str, ...]]:
    """The clicks in order, and their class if they have one."""
    ring = _ring_points(results, config)
    points = [point for point in _of_type(results, POINTS) if point not in ring]
    if not points or _is_drawing_a_ring(results, config):
        return (), ()
    marks = tuple(PercentClick(p.get("id", ""), *_place(p), p.get("is_positive") is not False) for p in points)
    return marks, labels(points[0], results)


def bare_prompts(
    results: Sequence[Json], config: LabelingConfig, doubtful: Collection[str] = ()
) -> list[PercentPrompt]:
    """Return the boxes and rough outlines in saved results that have no mask or exact outline beside them.

    A prompt on top of one of the `doubtful` masks is there to replace it, and so is bare.
    """
    results = [result for result in results if result.get("to_name") == config.image.get("name")]
    drawn = [_box(result, results) for result in _of_type(results, BOXES)]
    drawn += [_polygon(result, results) for result in _of_type(results, POLYGONS) if _is_rough(result, config)]
    rings, unclosed = _rings(_ring_points(results, config))
    drawn += [_ring(ring, results) for ring in [*rings, unclosed] if len(ring) >= 3]
    # A poor mask hardly overlaps its prompt, and answers it all the same.
    answered = (set(map(prompt_id, results)) & {prompt.id for prompt in drawn}) - {""}
    drawn = [
        replace(each, labels=tuple(map(config.present_name, each.labels))) for each in drawn if each.id not in answered
    ]
    candidates = [each for each in outlines(results, config) if each.get("id") not in doubtful] if drawn else []
    footprints = [
        Footprint(bounds, set(map(config.present_name, labels(outline, results))))
        for outline in candidates
        if prompt_id(outline) not in answered and (bounds := formats.extent(outline))
    ]
    bare = bare_positions([Footprint(prompt.bounds, prompt.labels) for prompt in drawn], footprints)
    return [drawn[position] for position in bare]


def objects_drawn(results: Sequence[Json], config: LabelingConfig) -> list[tuple[Tool, float | None]]:
    """Each one's tool and confidence."""
    bare = [(PRICED_AS[each.means], None) for each in bare_prompts(results, config)]
    regions = {result.get("id", id(result)): result for result in outlines(results, config)}.values()
    return [*bare, *((tool(result), confidence(result)) for result in regions)]


def tool(result: Json) -> Tool:
    """An outline that Suffice did not make took as long as a polygon."""
    return PRICED_AS.get(str(_meta(result).get("tool")), "polygon")


def prompt_id(result: Json) -> str | None:
    """Of the box, or of the ring's first point, from which Suffice made the mask."""
    found: str | None = _meta(result).get("made", {}).get("drawn", {}).get("id")
    return found


def notes(result: Json) -> list[str]:
    return _meta(result).get("text") or []


def confidence(result: Json) -> float | None:
    """Of a mask that Suffice made."""
    stored = _meta(result).get("confidence")
    return float(stored) if "made" in _meta(result) and isinstance(stored, int | float) and 0 <= stored <= 1 else None


def outlines(results: Sequence[Json], config: LabelingConfig) -> list[Json]:
    """Without a polygon that was given up before its third point."""
    found = (result for result in _of_type(results, OUTLINES) if not _is_rough(result, config))
    return [result for result in found if result["type"] not in POLYGONS or len(result["value"].get("points", [])) > 2]


def _of_type(results: Sequence[Json], types: Sequence[str]) -> list[Json]:
    return [result for result in results if result.get("type") in types and result.get("value")]


def _meta(result: Json) -> Json:
    return result.get("meta") or {}


def _is_rough(result: Json, config: LabelingConfig) -> bool:
    marked = bool(_meta(result).get("rough")) or config.is_rough(result.get("from_name", ""))
    return result["type"] in POLYGONS and marked


def labels(region: Json, results: Sequence[Json]) -> tuple[str, ...]:
    """A region's own labels, or those that a separate `Labels` tag put under the same id."""
    for result in [region, *(r for r in results if "id" in r and r["id"] == region.get("id"))]:
        kind = result.get("type", "")
        if kind.endswith("labels") and (found := result["value"].get(kind)):
            return tuple(found)
    return ()


def _box(result: Json, results: Sequence[Json]) -> PercentPrompt:
    x, y, width, height = (float(result["value"][key]) for key in ("x", "y", "width", "height"))
    rotation = float(result["value"].get("rotation") or 0) % 360
    return PercentPrompt(
        result.get("id", ""), "box", ((x, y), (x + width, y + height)), labels(result, results), rotation
    )


def _polygon(result: Json, results: Sequence[Json]) -> PercentPrompt:
    points = tuple((float(x), float(y)) for x, y in result["value"]["points"])
    return PercentPrompt(result.get("id", ""), "contour", points, labels(result, results))


def _ring(points: Sequence[Json], results: Sequence[Json]) -> PercentPrompt:
    return PercentPrompt(points[0].get("id", ""), "contour", tuple(map(_place, points)), labels(points[0], results))


def _place(point: Json) -> Point:
    return float(point["value"]["x"]), float(point["value"]["y"])


def _ring_points(results: Sequence[Json], config: LabelingConfig) -> list[Json]:
    name = None if config.contour is None else config.contour.get("name")
    return [point for point in _of_type(results, POINTS) if name and point.get("from_name") == name]


def _is_drawing_a_ring(results: Sequence[Json], config: LabelingConfig) -> bool:
    _, unclosed = _rings(_ring_points(results, config))
    return bool(unclosed) and unclosed[-1] is _of_type(results, POINTS)[-1]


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
    gap = math.dist(start := _place(ring[0]), _place(point))
    return gap <= NEAR_IN_IMAGE and any(gap <= NEAR_IN_RING * math.dist(start, _place(each)) for each in ring)
