"""For `cvat-cli task auto-annotate` and agents: tags each image with its ambiguity and the tool to use."""

import logging
from typing import Any

import cvat_sdk.auto_annotation as sdk
import PIL.Image
from cvat_sdk.attributes import attribute_vals_from_dict

from suffice.errors import ImageError
from suffice_cvat.format import advice
from suffice_cvat.functions.assistant import Assistant, upright

log = logging.getLogger(__name__)


class _Detector:
    def __init__(self, assistant: Assistant) -> None:
        attributes = [sdk.attribute_spec(id=number, **each) for number, each in enumerate(advice.ATTRIBUTES)]
        self.spec = sdk.DetectionFunctionSpec(
            labels=[sdk.label_spec(advice.LABEL, 0, type="tag", attributes=attributes)]
        )
        self._assistant = assistant

    def detect(self, context: Any, image: PIL.Image.Image) -> list[Any]:
        try:
            found = self._assistant.advise(upright(image))
        except ImageError as error:  # results are uploaded at the end, so an error would lose them all
            log.warning("%s gets no advice: it %s.", context.frame_name, error)
            return []
        values = {number: found[each["name"]] for number, each in enumerate(advice.ATTRIBUTES)}
        return [sdk.tag(0, attributes=attribute_vals_from_dict(values))]


def create(engine: str | None = None, quality: float | None = None, kind: str | None = None) -> Any:
    """Each parameter replaces the setting of its name."""
    return _Detector(Assistant({"engine": engine, "quality": quality, "kind": kind}))
