"""For `cvat-cli task auto-annotate` and agents: proposes objects, and tags each image with its advice."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import cvat_sdk.auto_annotation as sdk
import PIL.Image
from cvat_sdk.attributes import attribute_vals_from_dict

from suffice.domain.proposals import Proposal
from suffice.errors import ImageError
from suffice.workspace import Workspace
from suffice_cvat.api.client import CvatClient
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format import advice
from suffice_cvat.format.labels import NOTE
from suffice_cvat.format.proposals import note_for
from suffice_cvat.format.shapes import outline_fields
from suffice_cvat.functions.assistant import PARAMETERS, Assistant, upright

log = logging.getLogger(__name__)


class _Detector:
    """Implements cvat-sdk's detection function. The SDK refuses a task whose tag has other `tool_values`."""

    def __init__(
        self, assistant: Assistant, tool_values: Sequence[str], tools: Sequence[str], classes: Mapping[str, str]
    ) -> None:
        """It advises only `tools`. `classes` has the type of the label of each class that may be proposed."""
        self._assistant = assistant
        self._tools = tools
        self._specs = advice.attribute_specs(tool_values)
        attributes = [sdk.attribute_spec(id=number, **spec) for number, spec in enumerate(self._specs)]
        self._classes = classes
        self._label_ids = {name: number for number, name in enumerate(classes, start=1)}
        labels = [sdk.label_spec(advice.LABEL, 0, type="tag", attributes=attributes)]
        for name, number in self._label_ids.items():
            labels.append(sdk.label_spec(name, number, attributes=[sdk.attribute_spec(id=0, **NOTE)]))
        self.spec = sdk.DetectionFunctionSpec(labels=labels)

    def detect(self, context: Any, image: PIL.Image.Image) -> list[Any]:
        try:
            pixels = upright(image)
            proposals = self._assistant.propose(pixels, list(self._classes)) if self._classes else ()
            proposals = [proposal for proposal in proposals if proposal.chance >= (context.conf_threshold or 0)]
            values = self._assistant.advise(pixels, self._tools, len(proposals))
        except ImageError as error:  # results are uploaded at the end, so an error would lose them all
            log.warning("%s gets no advice: it %s.", context.frame_name, error)
            return []
        values_by_id = {number: values[spec["name"]] for number, spec in enumerate(self._specs)}
        shapes = [self._shape(proposal, context.conv_mask_to_poly) for proposal in proposals]
        return [sdk.tag(0, attributes=attribute_vals_from_dict(values_by_id)), *shapes]

    def _shape(self, proposal: Proposal, as_polygon: bool) -> Any:
        name = proposal.label or next(iter(self._classes))
        fields = outline_fields(proposal.mask.unpack(), as_polygon or self._classes[name] == "polygon")
        note = attribute_vals_from_dict({0: note_for(proposal, fields)})
        return sdk.shape(self._label_ids[name], attributes=note, **fields)


def create(
    engine: str | None = None, quality: float | None = None, kind: str | None = None, project: int | None = None
) -> Any:
    """Make the function. `engine`, `quality` and `kind` replace the settings of those names.

    With the number of a `project` at CVAT_URL, it starts from that project's settings and advises only its tools.
    It proposes objects if that project has learned them, or if the setting `models` names a folder with a proposer.
    """
    workspace = Workspace()
    settings = workspace.settings
    tools = tool_values = advice.all_tool_values()
    key = classes = None
    if project is not None:
        api = ProjectApi(CvatClient.from_environment(), workspace.store, project)
        key, labels = api.key, api.labels()
        settings = workspace.settings_for(key)
        classes = {label["name"]: label["type"] for label in labels.classes.values()}
        tools, tool_attribute = labels.tools, labels.tool_attribute
        if tool_attribute is not None:
            tool_values = tool_attribute["values"]
    settings = settings.updated({"engine": engine, "quality": quality, "kind": kind}, PARAMETERS)
    assistant = Assistant(workspace, settings, key)
    proposer = assistant.proposer
    if proposer is None:
        return _Detector(assistant, tool_values, tools, {})
    return _Detector(assistant, tool_values, tools, classes or dict.fromkeys(proposer.classes, "mask"))
