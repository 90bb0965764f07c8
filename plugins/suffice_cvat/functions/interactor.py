"""For `cvat-cli function run-agent`: turns a box and clicks into a mask."""

from typing import Any

import cvat_sdk.auto_annotation as sdk
import PIL.Image
from cvat_sdk.attributes import attribute_vals_from_dict

from suffice.errors import ImageError, PromptError
from suffice.imaging.images import Image
from suffice.imaging.patches import Patch
from suffice.workspace import Workspace
from suffice_cvat.format import rle
from suffice_cvat.functions.assistant import PARAMETERS, Assistant, upright


class _Interactor:
    """Implements cvat-sdk's interaction function."""

    spec = sdk.InteractionFunctionSpec(min_pos_points=0, min_neg_points=0, min_bounding_boxes=0)

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant

    def preprocess_image(self, context: Any, image: PIL.Image.Image) -> Image:
        try:
            return upright(image)
        except ImageError as error:
            raise ImageError(f"The image {error}.") from error

    def detect(self, context: Any, image: Image, prompts: Any) -> list[Any]:
        try:
            corners = prompts.bounding_box or ()
            segmentation = self._assistant.segment(image, corners, prompts.pos_points, prompts.neg_points)
        except PromptError:  # nothing is marked yet
            return []
        confidence = {int(sdk.InteractionResultAttributes.CONFIDENCE): f"{segmentation.confidence:.3f}"}
        points = rle.encode(Patch.of(segmentation.mask))
        return [sdk.InteractionResultShape(type="mask", points=points, attributes=attribute_vals_from_dict(confidence))]


def create(engine: str | None = None) -> Any:
    """Make the function. The parameter replaces the setting of its name."""
    workspace = Workspace()
    return _Interactor(Assistant(workspace, workspace.settings.updated({"engine": engine}, PARAMETERS)))
