"""For `cvat-cli task auto-annotate` and agents: tags each image with its ambiguity and the tool to use."""

import logging
from collections.abc import Sequence
from typing import Any

import cvat_sdk.auto_annotation as sdk
import PIL.Image
from cvat_sdk.attributes import attribute_vals_from_dict

from suffice.errors import ImageError
from suffice.workspace import Workspace
from suffice_cvat.api.client import CvatClient
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format import advice
from suffice_cvat.functions.assistant import PARAMETERS, Assistant, upright

log = logging.getLogger(__name__)


class _Detector:
    """Implements cvat-sdk's detection function. The SDK refuses a task whose tag has other `tool_values`."""

    def __init__(self, assistant: Assistant, tool_values: Sequence[str]) -> None:
        self._assistant = assistant
        self._tool_values = tool_values
        self._specs = advice.attribute_specs(tool_values)
        attributes = [sdk.attribute_spec(id=number, **spec) for number, spec in enumerate(self._specs)]
        self.spec = sdk.DetectionFunctionSpec(
            labels=[sdk.label_spec(advice.LABEL, 0, type="tag", attributes=attributes)]
        )

    def detect(self, context: Any, image: PIL.Image.Image) -> list[Any]:
        try:
            values = self._assistant.advise(upright(image), self._tool_values)
        except ImageError as error:  # results are uploaded at the end, so an error would lose them all
            log.warning("%s gets no advice: it %s.", context.frame_name, error)
            return []
        values_by_id = {number: values[spec["name"]] for number, spec in enumerate(self._specs)}
        return [sdk.tag(0, attributes=attribute_vals_from_dict(values_by_id))]


def create(
    engine: str | None = None, quality: float | None = None, kind: str | None = None, project: int | None = None
) -> Any:
    """Make the function. `engine`, `quality` and `kind` replace the settings of those names.

    With the number of a `project` at CVAT_URL, it starts from that project's settings and advises only its tools.
    """
    workspace = Workspace()
    settings = workspace.settings
    tool_values = advice.all_tool_values()
    if project is not None:
        api = ProjectApi(CvatClient.from_environment(), workspace.store, project)
        settings = workspace.settings_for(api.key)
        tool_attribute = api.labels().tool_attribute
        if tool_attribute is not None:
            tool_values = tool_attribute["values"]
    settings = settings.updated({"engine": engine, "quality": quality, "kind": kind}, PARAMETERS)
    return _Detector(Assistant(workspace, settings), tool_values)
