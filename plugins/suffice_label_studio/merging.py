"""An annotation and its correction, as one annotation. Regions are told apart by their ids."""

from collections.abc import Collection, Sequence

from suffice.shapes import Box, box_iou
from suffice_label_studio import Json, formats, prompts
from suffice_label_studio.corrections import made_in

SAME_OBJECT = 0.4  # the IoU of bounding boxes, from which a new region is drawn over a doubtful one


def merge(original: Json, correction: Json, doubtful: Collection[str], given: Collection[str]) -> Json:
    """`given` are the regions that the correction opened with. Where both have changed one, the later wins."""
    theirs, ours = original.get("result") or [], without_redrawn(correction.get("result") or [], doubtful, given)
    before, after = ({each.get("id") for each in results} for results in (theirs, ours))
    was_shown = any(each.get("id") in given for each in correction.get("result") or [])
    has_drawn = any(map(_bounds, (each for each in ours if each.get("id") not in given)))
    is_later = str(original.get("updated_at")) > str(correction.get("updated_at"))

    gone = {key for key in given if key not in before}
    if was_shown:  # so what is missing was deleted
        gone |= {key for key in given if key not in after}
    elif has_drawn:
        gone |= {*doubtful, *_drawn_over(theirs, ours, given)}
    gone |= _prompts_of([each for each in theirs if each.get("id") in gone], theirs)
    standing = before - after | ((before & after) - {*doubtful} if is_later else set())
    results = [each for each in theirs if each.get("id") in standing]
    results += [each for each in ours if each.get("id") not in standing]
    return original | {
        "result": [each for each in results if each.get("id") not in gone],
        "updated_at": max(str(each.get("updated_at")) for each in (original, correction)),
        "ground_truth": bool(correction.get("ground_truth")),
    }


def without_redrawn(results: Sequence[Json], doubtful: Collection[str], given: Collection[str]) -> list[Json]:
    """People often draw the new outline on top, and leave the doubtful mask where it is."""
    old = [each for each in results if each.get("id") in doubtful]
    redrawn = _drawn_over(old, results, given)
    return [each for each in results if each.get("id") not in redrawn]


def _drawn_over(old: Sequence[Json], results: Sequence[Json], given: Collection[str]) -> set[str]:
    """For each new region, the old one that it covers best: by its mask, or by the prompt of that."""
    places = [(each["id"], box) for each in old if "id" in each and (box := _bounds(each))]
    places += [(each.region, each.drawn.bounds) for each in made_in([{"result": old}], accepted=True)]
    new = [each for each in results if each.get("id") not in given]
    covered = set()
    for box in filter(None, [*map(_bounds, new), _around_points(new)]):
        overlap, key = max(((box_iou(box, place), key) for key, place in places), default=(0, ""))
        covered |= {key} if overlap >= SAME_OBJECT else set()
    return covered


def _prompts_of(masks: Sequence[Json], results: Sequence[Json]) -> set[str]:
    """Without its mask, a box or ring would count as bare again."""
    ids = set(filter(None, map(prompts.prompt_id, masks)))
    corners = {point for each in made_in([{"result": masks}], accepted=True) for point in each.drawn.points}
    points = (each for each in results if each.get("type") in prompts.POINTS and "id" in each)
    return ids | {each["id"] for each in points if (each["value"]["x"], each["value"]["y"]) in corners}


def _bounds(result: Json) -> Box | None:
    value = result.get("value") or {}
    if result.get("type") in (*prompts.BOXES, *prompts.POINTS):
        return Box(value["x"], value["y"], value["x"] + value.get("width", 0), value["y"] + value.get("height", 0))
    return formats.extent(result) if value and result.get("type") in prompts.OUTLINES else None


def _around_points(results: Sequence[Json]) -> Box | None:
    """A ring that was submitted without its mask."""
    places = [(each["value"]["x"], each["value"]["y"]) for each in results if each.get("type") in prompts.POINTS]
    across, down = zip(*places, strict=True) if places else ((), ())
    return Box(min(across), min(down), max(across), max(down)) if places else None
