import gc
from dataclasses import dataclass

import pytest

from suffice import SufficeError, cli
from suffice.errors import DamagedRecord
from suffice.scheduler import status
from suffice.schemas import Schema, stored
from suffice.workspace import Workspace
from suffice_cvat import project as cvat_project


@stored("name", seconds="time")
@dataclass
class Renamed:
    name: str
    seconds: float


def test_a_renamed_field_keeps_its_stored_name():
    schema = Schema(Renamed, "A record")
    assert schema.dump(Renamed("box", 7)) == {"name": "box", "time": 7}
    assert schema.load({"name": "box", "time": 7}) == Renamed("box", 7)


def test_a_field_cannot_be_renamed_or_added_in_silence():
    with pytest.raises(TypeError, match=r"differ in \['seconds', 'time'\]"):
        stored("name", "time")(Renamed)


def test_an_earlier_version_is_upgraded_and_a_later_one_refused():
    schema = Schema(Renamed, "A record", [lambda old: old | {"time": 60 * old["minutes"]}])
    assert schema.dump(schema.load({"name": "box", "minutes": 2})) == {"format": 2, "name": "box", "time": 120}
    assert schema.load({"format": 2, "name": "box", "time": 3}).seconds == 3
    with pytest.raises(SufficeError, match="format 3, from a newer Suffice"):
        schema.load({"format": 3})


@pytest.mark.parametrize("content", [None, [], "text", {}, {"format": "x"}, {"name": "box", "time": "soon"}])
def test_anything_else_is_a_damaged_record(content):
    with pytest.raises(DamagedRecord, match="A record does not have the form"):
        Schema(Renamed, "A record").load(content)


def classes_in(definition):
    if isinstance(definition, dict):
        if definition.get("type") == "dataclass":
            yield definition["cls"]
        definition = list(definition.values())
    for part in definition if isinstance(definition, list) else ():
        yield from classes_in(part)


def test_every_class_inside_a_stored_record_declares_its_names():

    assert cli and cvat_project and status and Workspace().server("label-studio")  # which have made their schemas
    schemas = [each for each in gc.get_objects() if type(each) is Schema]
    found = {each for schema in schemas for each in classes_in(schema._adapter.core_schema)}
    assert {"MaskOrigin", "Note", "AppliedPlan", "Doubt", "Box", "Status"} <= {each.__name__ for each in found}
    assert [each for each in found if "__pydantic_config__" not in vars(each)] == []
