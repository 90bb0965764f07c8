"""A polygon, an ellipse or a closed vector as one ring of points, in percent of the image."""

import numpy as np

from suffice_label_studio import Json

ELLIPSE_POINTS = 180
CURVE_POINTS = 24  # for one side of a vector
LONE_CONTROL = 0.3  # how far along a curved side the editor puts the control point of an end that has none


def in_percent(result: Json) -> list[list[float]]:
    """Return the ring of a result, which is empty for any other kind of region."""
    value = result["value"]
    if "radiusX" in value:
        return _ellipse(value, result.get("original_width", 1) / result.get("original_height", 1))
    if value.get("vertices") and value.get("closed"):
        return _vector(value["vertices"])
    return value.get("points") or []


def _ellipse(value: Json, aspect: float) -> list[list[float]]:
    """Its radii are in percent of the width and of the height, and it turns clockwise about its centre in pixels."""
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
    upright = value["radiusX"] * aspect * np.cos(angles) + 1j * value["radiusY"] * np.sin(angles)
    turned = upright * np.exp(1j * np.radians(value.get("rotation") or 0))
    ring: list[list[float]] = np.column_stack([value["x"] + turned.real / aspect, value["y"] + turned.imag]).tolist()
    return ring


def _vector(vertices: list[Json]) -> list[list[float]]:
    """Each vertex names the one before it, and a side is curved where one of its ends has control points."""
    following = {vertex.get("prevPointId"): vertex for vertex in vertices}
    chain = [following.get(None, vertices[0])]
    while len(chain) < len(vertices) and (after := following.get(chain[-1].get("id", object()))):
        chain.append(after)
    chain = chain if len(chain) == len(vertices) else vertices
    return [point for start, end in zip(chain, [*chain[1:], chain[0]], strict=True) for point in _side(start, end)]


def _side(start: Json, end: Json) -> list[list[float]]:
    first, last = _point(start), _point(end)
    leaving = start.get("isBezier") and start.get("controlPoint2")
    arriving = end.get("isBezier") and end.get("controlPoint1")
    if not (leaving or arriving):
        return [first.tolist()]
    second = _point(leaving) if leaving else first + LONE_CONTROL * (last - first)
    third = _point(arriving) if arriving else last - LONE_CONTROL * (last - first)
    done = np.linspace(0, 1, CURVE_POINTS, endpoint=False)[:, None]
    left = 1 - done
    curve: list[list[float]] = (
        left**3 * first + 3 * left * done * (left * second + done * third) + done**3 * last
    ).tolist()
    return curve


def _point(place: Json) -> np.ndarray:
    return np.array([place["x"], place["y"]], float)
