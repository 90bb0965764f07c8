"""The Nuclio functions. config/cvat has a function.yaml and a handler for each."""

import hashlib
import json
import os
from collections.abc import Callable
from typing import Any

from pydantic import Base64Bytes, BaseModel, FiniteFloat, ValidationError

from suffice.domain.proposals import Proposal
from suffice.errors import ImageError, SufficeError, TooLarge, bad_request
from suffice.imaging.images import Image, decode_image
from suffice.imaging.patches import Patch
from suffice.runtime.cache import SharedCache
from suffice.tools import TOOLS, Tool
from suffice.workspace import Workspace
from suffice_cvat.format import advice, rle
from suffice_cvat.format.shapes import outline_fields
from suffice_cvat.functions.assistant import Assistant

DENSE_MEGAPIXELS = 25  # such a reply takes two bytes a pixel
UNNAMED = "object"  # the label of a proposal from a model that has learned no classes
KEPT_BYTES = 256 * 2**20  # of decoded images, since the whole file comes with every click

Points = list[tuple[FiniteFloat, FiniteFloat]] | None


class _Request(BaseModel):
    """What CVAT posts to a function. The points are in pixels."""

    image: Base64Bytes
    obj_bbox: Points = None
    pos_points: Points = None
    neg_points: Points = None
    threshold: FiniteFloat | None = None  # the least chance of a proposal


class _Handler:
    """Reads a Nuclio event, passes its image to `answer`, and sends the result as JSON."""

    def __init__(self, answer: Callable[[Image, _Request], object]) -> None:
        self._answer = answer
        self._images: SharedCache[Image] = SharedCache(KEPT_BYTES, lambda image: image.nbytes)

    def __call__(self, context: Any, event: Any) -> Any:
        """Answer one event. CVAT shows the user only the status of a refusal, so its reason is logged too."""
        try:
            reply = self._reply(event.body)
            status = 200
        except SufficeError as error:
            reason = f"The image {error}." if isinstance(error, ImageError) else str(error)
            context.logger.warn(reason)
            reply = {"error": reason}
            status = 413 if isinstance(error, TooLarge) else 400
        body = json.dumps(reply, separators=(",", ":"))
        return context.Response(body=body, headers={}, content_type="application/json", status_code=status)

    def _reply(self, body: object) -> object:
        try:
            request = _Request.model_validate_json(body) if isinstance(body, bytes) else _Request.model_validate(body)
        except ValidationError as error:
            raise bad_request(error) from error
        image = self._images.get(hashlib.sha256(request.image).digest(), lambda: decode_image(request.image))
        return self._answer(image, request)


def interactor() -> Callable[[Any, Any], Any]:
    """Make a Nuclio handler that turns a box and clicks into a mask. SUFFICE_CVAT_REPLY is "dense" or "shapes"."""
    form = os.environ.get("SUFFICE_CVAT_REPLY") or "dense"
    if form not in ("dense", "shapes"):
        raise SufficeError(f"SUFFICE_CVAT_REPLY is {form!r}. Choose from: dense, shapes.")
    workspace = Workspace()
    assistant = Assistant(workspace, workspace.settings)

    def answer(image: Image, request: _Request) -> object:
        if form == "dense" and image[..., 0].size > DENSE_MEGAPIXELS * 1e6:
            raise TooLarge(f"is too large for a dense reply, above {DENSE_MEGAPIXELS} megapixels. Reply with shapes")
        corners = request.obj_bbox or ()
        segmentation = assistant.segment(image, corners, request.pos_points or (), request.neg_points or ())
        if form == "dense":
            return {"mask": segmentation.mask.astype("uint8").tolist()}
        confidence = {"spec_id": 0, "value": f"{segmentation.confidence:.3f}"}
        points = rle.encode(Patch.of(segmentation.mask))
        return {"shapes": [{"type": "mask", "points": points, "attributes": [confidence]}]}

    return _Handler(answer)


def detector() -> Callable[[Any, Any], Any]:
    """Make a Nuclio handler that tags an image with its ambiguity and the quickest tool that is likely to suffice.

    If SUFFICE_MODELS names a folder with a proposer, the reply holds its proposals too.
    CVAT does not say which project an image is from, so SUFFICE_CVAT_TOOLS may list the tools that its projects offer.
    """
    tools = _tools_from_environment()
    workspace = Workspace()
    assistant = Assistant(workspace, workspace.settings)
    assistant.load_forecasts()

    def answer(image: Image, request: _Request) -> object:
        proposals = [proposal for proposal in assistant.propose(image) if proposal.chance >= (request.threshold or 0)]
        values = assistant.advise(image, tools, len(proposals))
        attributes = [{"name": name, "value": value} for name, value in values.items()]
        return [{"label": advice.LABEL, "type": "tag", "attributes": attributes}, *map(_detection, proposals)]

    return _Handler(answer)


def _detection(proposal: Proposal) -> object:
    """Return a proposal as CVAT takes it from a detector: its box's pixels and corners, and a polygon to choose."""
    patch = proposal.mask.unpack()
    top, left, bottom, right = patch.bounds
    return {
        "label": proposal.label or UNNAMED,
        "type": "mask",
        "confidence": str(proposal.chance),
        "mask": [*patch.mask.astype(int).ravel().tolist(), left, top, right - 1, bottom - 1],
        "points": outline_fields(patch, as_polygon=True)["points"],
    }


def _tools_from_environment() -> list[Tool]:
    listed = os.environ.get("SUFFICE_CVAT_TOOLS", "").replace(",", " ").split()
    if not listed:
        return list(TOOLS.drawing)
    for name in listed:
        if name not in TOOLS.drawing:
            raise SufficeError(f"SUFFICE_CVAT_TOOLS has {name!r}. Choose from: {', '.join(TOOLS.drawing)}.")
    if not any(TOOLS[name].may_start for name in listed):
        raise SufficeError(f"SUFFICE_CVAT_TOOLS has no tool that may start an object, such as {TOOLS.quickest.name}.")
    return listed
