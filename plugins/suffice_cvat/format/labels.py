"""A project's labels: the team's classes, and what Suffice adds to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from suffice.errors import SufficeError
from suffice_cvat import Json
from suffice_cvat.format import advice

ROUGH: Json = {"name": "rough", "input_type": "checkbox", "values": ["false"]}
NOTE: Json = {"name": "suffice", "input_type": "text", "values": [""]}
NEEDED = {"any": [ROUGH, NOTE], "polygon": [ROUGH, NOTE], "mask": [NOTE]}  # by the type of a class's label


@dataclass(frozen=True)
class Labels:
    found: Sequence[Json]

    @cached_property
    def classes(self) -> dict[int, Json]:
        """Those that can hold an outline, by id."""
        own = (each for each in self.found if not each.get("parent_id") and each["name"] != advice.LABEL)
        return {each["id"]: each for each in own if each["type"] in NEEDED}

    @cached_property
    def tag(self) -> Json | None:
        return next((each for each in self.found if each["name"] == advice.LABEL), None)

    def values(self, drawn: Json) -> dict[str, str]:
        """A shape's or a tag's attributes, by name."""
        return {self._names.get(each["spec_id"], ""): each["value"] for each in drawn.get("attributes", ())}

    def attributes(self, label: int, values: Mapping[str, str]) -> list[Json]:
        """Those of `values` that the label has."""
        (specs,) = (each["attributes"] for each in self.found if each["id"] == label)
        return [{"spec_id": each["id"], "value": values[each["name"]]} for each in specs if each["name"] in values]

    def has_attribute(self, label_id: int, name: str) -> bool:
        return bool(self.attributes(label_id, {name: ""}))

    def new_tag(self, frame_number: int, values: Mapping[str, str]) -> Json:
        label_id = (self.tag or {})["id"]
        attributes = self.attributes(label_id, values)
        return {"frame": frame_number, "label_id": label_id, "attributes": attributes, "source": "auto"}

    def missing(self) -> list[tuple[Json, list[Json]]]:
        """Each label that lacks attributes, with those. A label that is itself missing has no id."""
        if not self.classes:
            raise SufficeError("The project has no label that can hold a mask. Add one of type any, mask or polygon.")
        tag = self.tag or {"name": advice.LABEL, "type": "tag", "attributes": []}
        if tag["type"] not in ("tag", "any"):
            raise SufficeError(f"Suffice needs the name {advice.LABEL!r} for its tag. Rename the project's label.")
        wanted = [*((each, NEEDED[each["type"]]) for each in self.classes.values()), (tag, advice.ATTRIBUTES)]
        return [(label, lacking) for label, specs in wanted if (lacking := [s for s in specs if _lacks(label, s)])]

    def require_complete(self, project: int) -> None:
        for label, specs in self.missing():
            lack = f"The label {label['name']!r} " + (
                f"lacks the attribute {specs[0]['name']!r}" if "id" in label else "is missing from the project"
            )
            raise SufficeError(f"{lack}. Run `suffice connect cvat:{project}`.")

    @cached_property
    def _names(self) -> dict[int, str]:
        return {spec["id"]: spec["name"] for label in self.found for spec in label["attributes"]}


def _lacks(label: Json, wanted: Json) -> bool:
    found = next((each for each in label["attributes"] if each["name"] == wanted["name"]), None)
    is_same = found and found["input_type"] == wanted["input_type"]
    if found and not (is_same and (found["input_type"] != "select" or {*wanted["values"]} <= {*found["values"]})):
        raise SufficeError(
            f"The label {label['name']!r} has an attribute {wanted['name']!r} of its own, and Suffice needs that name "
            f"for a {wanted['input_type']}. Rename it."
        )
    return not found
