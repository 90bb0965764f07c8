"""A project's labels: the team's classes, and what Suffice adds to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from suffice.errors import SufficeError
from suffice.tools import CHECK, TOOLS, Shape, Tool
from suffice_cvat import Json
from suffice_cvat.format import advice

ROUGH: Json = {"name": "rough", "input_type": "checkbox", "values": ["false"]}
NOTE: Json = {"name": "suffice", "input_type": "text", "values": [""]}
NEEDED = {"any": [ROUGH, NOTE], "polygon": [ROUGH, NOTE], "mask": [NOTE]}  # by the type of a class's label
DRAWABLE: dict[str, set[Shape]] = {  # likewise. The brush makes an outline as tight as a polygon
    "any": {"box", "contour", "polygon"},
    "polygon": {"contour", "polygon"},
    "mask": {"polygon"},
}


@dataclass(frozen=True)
class Labels:
    """Answers questions about a project's labels, and translates between the names and the ids of attributes."""

    listed: Sequence[Json]  # as the server sent them

    @cached_property
    def classes(self) -> dict[int, Json]:
        """Return the team's labels that can hold an outline, by id."""
        return {
            label["id"]: label
            for label in self.listed
            if not label.get("parent_id") and label["name"] != advice.LABEL and label["type"] in NEEDED
        }

    @cached_property
    def tag(self) -> Json | None:
        """Return the label of the advice, if the project has it."""
        return next((label for label in self.listed if label["name"] == advice.LABEL), None)

    @cached_property
    def tool_attribute(self) -> Json | None:
        """Return the tag's attribute `tool`, unless there is none or the team uses that name for something else."""
        attribute = _attribute_named(self.tag, "tool") if self.tag else None
        if attribute and attribute["input_type"] == "select" and _are_tool_values(attribute["values"]):
            return attribute
        return None

    @property
    def tools(self) -> list[Tool]:
        """Return `check`, and the tools that every class takes and the tag can name. Before `connect` it can name all.

        CVAT does not tell an interactor of the mask that a click is on, so clicks cannot correct a saved one.
        """
        return [CHECK.name, *(tool for tool in self.drawable_tools if tool not in self.missing_tools)]

    @cached_property
    def drawable_tools(self) -> list[Tool]:
        """Return the tools with which every class can be drawn, since the advice is for an image of any."""
        shapes = DRAWABLE["any"].intersection(*(DRAWABLE[label["type"]] for label in self.classes.values()))
        return [tool for tool in TOOLS.drawing if TOOLS[tool].shape in shapes]

    @cached_property
    def missing_tools(self) -> list[Tool]:
        """Return the installed tools that the attribute `tool` lacks, since the project was connected without them."""
        if self.tool_attribute is None:
            return []
        return [tool for tool in TOOLS.drawing if tool not in self.tool_attribute["values"]]

    def values(self, annotation: Json) -> dict[str, str]:
        """Return the values of a shape's or a tag's attributes, by name."""
        return {
            self._attribute_names.get(attribute["spec_id"], ""): attribute["value"]
            for attribute in annotation.get("attributes", ())
        }

    def attributes(self, label_id: int, values: Mapping[str, str]) -> list[Json]:
        """Return the values in the form in which CVAT saves them, without those that the label has no attribute for."""
        specs = self._by_id[label_id]["attributes"]
        return [{"spec_id": spec["id"], "value": values[spec["name"]]} for spec in specs if spec["name"] in values]

    def has_attribute(self, label_id: int, name: str) -> bool:
        return _attribute_named(self._by_id[label_id], name) is not None

    def new_tag(self, frame_number: int, values: Mapping[str, str]) -> Json:
        """Return the advice tag to save on a frame of a connected project."""
        if self.tag is None:
            raise SufficeError(f"The label {advice.LABEL!r} has just been deleted. Run `suffice connect` again.")
        attributes = self.attributes(self.tag["id"], values)
        return {"frame": frame_number, "label_id": self.tag["id"], "attributes": attributes, "source": "auto"}

    def missing_attributes(self) -> list[tuple[Json, list[Json]]]:
        """Return each label that lacks attributes, with those. A label that is itself missing has no id.

        Refuse a project that has no class, or in which the team uses one of Suffice's names for something else.
        """
        self.require_classes()
        tag = self.tag or {"name": advice.LABEL, "type": "tag", "attributes": []}
        if tag["type"] not in ("tag", "any"):
            raise SufficeError(f"Suffice needs the name {advice.LABEL!r} for its tag. Rename the project's label.")
        needs = [(label, NEEDED[label["type"]]) for label in self.classes.values()]
        needs.append((tag, advice.attribute_specs(advice.all_tool_values())))
        missing = []
        for label, specs in needs:
            lacking = [spec for spec in specs if self._lacks(label, spec)]
            if lacking:
                missing.append((label, lacking))
        return missing

    def require_classes(self) -> None:
        if not self.classes:
            raise SufficeError("The project has no label that can hold a mask. Add one of type any, mask or polygon.")

    def require_complete(self, project_id: int) -> None:
        """Refuse a project that lacks the tag or an attribute. It may lack tools."""
        missing = self.missing_attributes()
        if not missing:
            return
        label, specs = missing[0]
        problem = f"lacks the attribute {specs[0]['name']!r}" if "id" in label else "is missing from the project"
        raise SufficeError(f"The label {label['name']!r} {problem}. Run `suffice connect cvat:{project_id}`.")

    def _lacks(self, label: Json, wanted: Json) -> bool:
        """Tell whether the label lacks that attribute. Refuse one of the team's own that has its name."""
        existing = _attribute_named(label, wanted["name"])
        if existing is None:
            return True
        if wanted["name"] == "tool":
            is_ours = existing is self.tool_attribute
        else:
            is_ours = existing["input_type"] == wanted["input_type"]
        if not is_ours:
            raise SufficeError(
                f"The label {label['name']!r} has an attribute {wanted['name']!r} of its own, and Suffice needs that "
                f"name for a {wanted['input_type']}. Rename it."
            )
        return False

    @cached_property
    def _by_id(self) -> dict[int, Json]:
        return {label["id"]: label for label in self.listed}

    @cached_property
    def _attribute_names(self) -> dict[int, str]:
        return {spec["id"]: spec["name"] for label in self.listed for spec in label["attributes"]}


def _attribute_named(label: Json, name: str) -> Json | None:
    return next((attribute for attribute in label["attributes"] if attribute["name"] == name), None)


def _are_tool_values(values: Sequence[str]) -> bool:
    """Tell whether advice can be given with these values: they hold "skip", and a tool that may start an object."""
    return advice.NO_TOOL in values and any(spec.may_start and spec.name in values for spec in TOOLS)
