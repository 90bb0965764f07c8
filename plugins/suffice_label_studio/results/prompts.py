"""Reading boxes, rings and clicks out of Label Studio's results, whose coordinates are percentages."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from suffice.domain.bare_prompts import Footprint, bare_positions
from suffice.domain.clicks import before_clicks
from suffice.imaging.shapes import Point
from suffice.tools import BOX, CONTOUR, POLYGON, Tool
from suffice_label_studio import Json
from suffice_label_studio.labeling.config import ADVICE, BOX_TAG, ROUGH_TAG, LabelingConfig
from suffice_label_studio.results import formats, rings
from suffice_label_studio.results.origins import origins_in
from suffice_label_studio.results.percent_prompts import PercentClick, PercentPrompt

BOXES = ("rectangle", "rectanglelabels")
POINTS = ("keypoint", "keypointlabels")
POLYGONS = ("polygon", "polygonlabels")
RINGS = (*POLYGONS, "ellipse", "ellipselabels", "vector", "vectorlabels")
OUTLINES = (*RINGS, "brush", "brushlabels", "bitmask", "bitmasklabels", "magicwand")
SHAPES = (*BOXES, *OUTLINES)
# The field of a result's value that holds its shape, by its type without "labels".
GEOMETRY = {"rectangle": "x", "keypoint": "x", "polygon": "points", "brush": "rle", "bitmask": "imageDataURL"}
GEOMETRY |= {"ellipse": "x", "vector": "vertices"}
# A click closes a ring when it is this near the first: in percent of the image, and as a share of the ring's reach.
NEAR_IN_IMAGE = 3.5
NEAR_IN_RING = 0.2
PRICED_AS: dict[str, Tool] = {"clicks": BOX.name, "box": BOX.name, "contour": CONTOUR.name}  # by a prompt's kind
REPLACED_PROMPT = "replaced_prompt"  # in the `meta` of a mask that took its prompt's place after Submit
EARLIER_CLICKS = "earlier_clicks"  # in the `meta` of a mask that a follow-up sends back for clicks: those that it had


def live_prompts(results: Sequence[Json], config: LabelingConfig) -> list[PercentPrompt]:
    """Return the boxes and rings that an annotator is asking masks for, or none while a ring is still open."""
    if _is_drawing_a_ring(results, config):
        return []
    closed, _ = _rings(_ring_points(results, config))
    return [
        *(_box(result, results) for result in _of_type(results, BOXES)),
        *(_polygon(result, results) for result in _of_type(results, POLYGONS)),
        *(_ring(ring, results) for ring in closed),
    ]


def without_leftovers(results: Sequence[Json], drafted: Sequence[Json]) -> list[Json]:
    """Return the results without the points that a reload has brought back from a draft.

    The editor sends those with every later point. Only a point that it still takes for a prompt has a sign.
    """
    unsigned = {point.get("id") for point in _of_type(results, POINTS) if "is_positive" not in point}
    leftovers = unsigned & {result.get("id") for result in drafted}
    return [result for result in results if result.get("id") not in leftovers]


def live_clicks(results: Sequence[Json], config: LabelingConfig) -> tuple[tuple[PercentClick, ...], tuple[str, ...]]:
    """Return an annotator's clicks in order, and their class if they have one."""
    ring_points = _ring_points(results, config)
    points = [point for point in _of_type(results, POINTS) if point not in ring_points]
    if not points or _is_drawing_a_ring(results, config):
        return (), ()
    return tuple(map(_click, points)), labels(points[0], results)


def bare_prompts(
    results: Sequence[Json], config: LabelingConfig, doubtful: Collection[str] = ()
) -> list[PercentPrompt]:
    """Return the boxes and rough outlines in saved results that have no mask or exact outline beside them.

    A prompt on top of one of the `doubtful` masks is there to replace it, and so is bare.
    """
    results = on_image(results, config)
    saved = _saved_prompts(results, config)
    # A poor mask hardly overlaps its prompt, and answers it all the same.
    linked = (set(map(prompt_id, results)) & {prompt.id for prompt in saved}) - {""}
    unlinked = [prompt for prompt in saved if prompt.id not in linked]
    if not unlinked:  # which spares decoding the masks
        return []

    footprints = []
    for outline in outlines(results, config):
        is_free = outline.get("id") not in doubtful and prompt_id(outline) not in linked
        if is_free and (bounds := formats.extent_in_percent(outline)):
            footprints.append(Footprint(bounds, set(map(config.present_name, labels(outline, results)))))
    objects = stand_ins(results)
    others = [prompt for prompt in unlinked if prompt.id not in objects]
    bare = bare_positions([Footprint(prompt.bounds_in_percent, prompt.labels) for prompt in others], footprints)
    return [prompt for prompt in unlinked if prompt.id in objects or others.index(prompt) in bare]


def stand_ins(results: Sequence[Json]) -> set[str]:
    """Return the ids of Suffice's rough contours and of its boxes with a class, whose masks take their places."""
    return {
        result["id"]
        for result in results
        if "id" in result
        and (result.get("from_name") == ROUGH_TAG or (result.get("from_name") == BOX_TAG and labels(result, results)))
    }


def is_only_a_class(result: Json) -> bool:
    """Tell whether a result only adds a lit label to the advice, or to a region of another shape."""
    own = GEOMETRY.get(result.get("type", "").removesuffix("labels"))
    value = result.get("value") or {}
    is_on_another = result.get("id") == ADVICE or any(field in value for field in GEOMETRY.values())
    return own is not None and own not in value and is_on_another


def read_ids(results: Sequence[Json], config: LabelingConfig) -> set[object]:
    """Return the ids of the regions that are outlines or prompts for one. A result without an id is its own."""
    ring_points = _ring_points(results, config)
    rough = [result for result in _of_type(results, POLYGONS) if _is_rough(result, config)]
    read = [
        *outlines(results, config),
        *_of_type(results, BOXES),
        *rough,
        *(ring_points if len(ring_points) > 2 else []),
    ]
    return {result.get("id", id(result)) for result in read}


def objects_drawn(results: Sequence[Json], config: LabelingConfig) -> list[tuple[Tool, float | None]]:
    """Return the tool of each object that was drawn, and its confidence before any clicks if an engine made it."""
    bare = [(PRICED_AS[prompt.kind], None) for prompt in bare_prompts(results, config)]
    drawn = [outline for outline in _distinct_outlines(results, config) if not was_proposed(outline)]
    return [*bare, *((tool(outline), _unclicked_confidence(outline)) for outline in drawn)]


def objects_kept(results: Sequence[Json], config: LabelingConfig) -> int:
    """Count the outlines that the task opened with, and that are still there."""
    return sum(map(was_proposed, _distinct_outlines(results, config)))


def clicks_given(results: Sequence[Json], config: LabelingConfig, given: Collection[str] = ()) -> int:
    """Count an answer's corrective clicks. Of the masks that it was `given`, only those sent back for clicks count."""
    total = 0
    for outline in _distinct_outlines(results, config):
        earlier = clicks(outline) if outline.get("id") in given else 0
        total += max(0, clicks(outline) - _meta(outline).get(EARLIER_CLICKS, earlier))
    return total


def clicks(mask: Json) -> int:
    """Count the clicks that have corrected a mask."""
    return sum(origin.prompt.corrective_clicks for origin in origins_in([mask], is_accepted=True))


def chance(mask: Json) -> float | None:
    """Return the chance with which Suffice proposed a mask, unless someone has since corrected it with clicks."""
    stored = _meta(mask).get("chance")
    return float(stored) if isinstance(stored, int | float) and 0 <= stored <= 1 and not clicks(mask) else None


def was_proposed(outline: Json) -> bool:
    """Tell whether an outline came from a prediction. A mask that answers a prompt has the origin "manual"."""
    return is_proposal(outline) or outline.get("origin") in ("prediction", "prediction-changed")


def is_proposal(result: Json) -> bool:
    """Tell whether Suffice wrote the result as a proposal, or in place of one that clicks corrected."""
    return "chance" in _meta(result)


def on_image(results: Sequence[Json], config: LabelingConfig) -> list[Json]:
    """Return the results that belong to the image that Suffice works on."""
    return [result for result in results if result.get("to_name") == config.image.get("name")]


def outlines(results: Sequence[Json], config: LabelingConfig) -> list[Json]:
    """Return the masks and exact outlines, except one that encloses nothing, as an open vector does."""
    shapes = _of_type(results, OUTLINES)
    rough = {result.get("id", id(result)) for result in shapes if _is_rough(result, config)}
    exact = (result for result in shapes if result.get("id", id(result)) not in rough)
    return [result for result in exact if result["type"] not in RINGS or len(rings.in_percent(result)) > 2]


def tool(outline: Json) -> Tool:
    """Return the tool that an outline is booked under. One that Suffice did not make took as long as a polygon."""
    return PRICED_AS.get(str(_meta(outline).get("tool")), POLYGON.name)


def stored_prompt(mask: Json) -> Json:
    """Return the prompt in a mask's origin as it is stored, or an empty one if Suffice did not make the mask."""
    prompt: Json = _meta(mask).get("made", {}).get("drawn", {})
    return prompt


def prompt_id(mask: Json) -> str | None:
    """Return the id of the box, or of the ring's first point, from which Suffice made the mask."""
    return stored_prompt(mask).get("id")


def came_after_submit(mask: Json, ids: Collection[object]) -> bool:
    """Tell whether Suffice wrote a mask into a saved annotation, whose results have those ids.

    Accepting a mask in the editor deletes its prompt, so one whose prompt is still beside it came later.
    """
    return REPLACED_PROMPT in _meta(mask) or (prompt_id(mask) != mask.get("id") and prompt_id(mask) in ids)


def notes(result: Json) -> list[str]:
    """Return the lines that the editor shows beside a region."""
    return _meta(result).get("text") or []


def confidence(result: Json) -> float | None:
    """Return the confidence of a mask that Suffice made, or None for any other result."""
    stored = _meta(result).get("confidence")
    if "made" in _meta(result) and isinstance(stored, int | float) and 0 <= stored <= 1:
        return float(stored)
    return None


def labels(region: Json, results: Sequence[Json]) -> tuple[str, ...]:
    """Return a region's own labels, or those that a separate `Labels` tag put under the same id."""
    of_same_id = [result for result in results if "id" in result and result["id"] == region.get("id")]
    for result in [region, *of_same_id]:
        result_type = result.get("type", "")
        if result_type.endswith("labels") and (names := result["value"].get(result_type)):
            return tuple(names)
    return ()


def _unclicked_confidence(outline: Json) -> float | None:
    stored = confidence(outline)
    return None if stored is None else before_clicks(stored, clicks(outline))


def _distinct_outlines(results: Sequence[Json], config: LabelingConfig) -> list[Json]:
    """Return one result for each outline, since a second tag repeats a region under its id."""
    return list({result.get("id", id(result)): result for result in outlines(results, config)}.values())


def _saved_prompts(results: Sequence[Json], config: LabelingConfig) -> list[PercentPrompt]:
    """Return the boxes, rough polygons and rings, closed or not, with the present names of their classes."""
    closed, unclosed = _rings(_ring_points(results, config))
    saved = [
        *(_box(result, results) for result in _of_type(results, BOXES)),
        *(_polygon(result, results) for result in _of_type(results, POLYGONS) if _is_rough(result, config)),
        *(_ring(ring, results) for ring in [*closed, unclosed] if len(ring) >= 3),
    ]
    return [replace(prompt, labels=tuple(map(config.present_name, prompt.labels))) for prompt in saved]


def _of_type(results: Sequence[Json], types: Sequence[str]) -> list[Json]:
    typed = (result for result in results if result.get("type") in types and result.get("value"))
    return [result for result in typed if not is_only_a_class(result)]


def _meta(result: Json) -> Json:
    return result.get("meta") or {}


def _is_rough(result: Json, config: LabelingConfig) -> bool:
    is_marked = bool(_meta(result).get("rough")) or config.is_rough(result.get("from_name", ""))
    return result["type"] in POLYGONS and is_marked


def _box(result: Json, results: Sequence[Json]) -> PercentPrompt:
    x, y, width, height = (float(result["value"][key]) for key in ("x", "y", "width", "height"))
    rotation = float(result["value"].get("rotation") or 0) % 360
    corners = (x, y), (x + width, y + height)
    return PercentPrompt(result.get("id", ""), "box", corners, labels(result, results), rotation)


def _polygon(result: Json, results: Sequence[Json]) -> PercentPrompt:
    points = tuple((float(x), float(y)) for x, y in result["value"]["points"])
    return PercentPrompt(result.get("id", ""), "contour", points, labels(result, results))


def _ring(points: Sequence[Json], results: Sequence[Json]) -> PercentPrompt:
    return PercentPrompt(points[0].get("id", ""), "contour", tuple(map(_place, points)), labels(points[0], results))


def _click(point: Json) -> PercentClick:
    return PercentClick(point.get("id", ""), *_place(point), positive=point.get("is_positive") is not False)


def _place(point: Json) -> Point:
    return float(point["value"]["x"]), float(point["value"]["y"])


def _ring_points(results: Sequence[Json], config: LabelingConfig) -> list[Json]:
    name = None if config.contour is None else config.contour.get("name")
    return [point for point in _of_type(results, POINTS) if name and point.get("from_name") == name]


def _is_drawing_a_ring(results: Sequence[Json], config: LabelingConfig) -> bool:
    _, unclosed = _rings(_ring_points(results, config))
    return bool(unclosed) and unclosed[-1] is _of_type(results, POINTS)[-1]


def _rings(points: Sequence[Json]) -> tuple[list[list[Json]], list[Json]]:
    """Split points, in their order, into closed rings and the points that are left over."""
    closed: list[list[Json]] = []
    current: list[Json] = []
    for point in points:
        if closed and not current and _closes(closed[-1], point):  # one more click towards the start
            closed[-1].append(point)
        elif _closes(current, point):
            closed.append([*current, point])
            current = []
        else:
            current.append(point)
    return closed, current


def _closes(ring: Sequence[Json], point: Json) -> bool:
    if len(ring) < 3:
        return False
    start = _place(ring[0])
    gap = math.dist(start, _place(point))
    reach = max(math.dist(start, _place(other)) for other in ring)
    return gap <= NEAR_IN_IMAGE and gap <= NEAR_IN_RING * reach
