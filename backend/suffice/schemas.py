"""The stored form of Suffice's records, whether they lie in the store or inside a team's annotations.

A record outlives the code that wrote it. So its class declares the name under which each field is stored, and its
schema has a version. A new field with a default needs only its name. Any other change needs an upgrade.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, TypeAdapter, with_config

from suffice.errors import DamagedRecord, SufficeError

T = TypeVar("T")
Class = TypeVar("Class", bound=type)
Upgrade = Callable[[dict[str, Any]], dict[str, Any]]

VERSION = "format"  # the key of a record's version, which version 1 leaves out


def stored(*names: str, **renamed: str) -> Callable[[Class], Class]:
    """Declare the stored name of each field of a dataclass. These names never change.

    A field that is renamed in the code moves from `names` to `renamed`, as `new_name="stored name"`.
    """
    stored_names = {name: name for name in names} | renamed

    def declare(record: Class) -> Class:
        if mismatch := {field.name for field in fields(record)} ^ stored_names.keys():
            raise TypeError(f"The fields of {record.__name__} and their stored names differ in {sorted(mismatch)}.")
        return with_config(ConfigDict(alias_generator=stored_names.__getitem__))(record)

    return declare


class Schema(Generic[T]):
    """Turns one kind of record into JSON and back. Each of the `upgrades` takes the JSON one version further."""

    def __init__(self, record: type[T], description: str, upgrades: Sequence[Upgrade] = ()) -> None:
        self._adapter = TypeAdapter(record)
        self._description = description
        self._upgrades = upgrades
        self.version = len(upgrades) + 1

    def dump(self, record: T, **options: Any) -> dict[str, Any]:
        """Return the record as JSON values. The `options` are pydantic's, such as `exclude_defaults`."""
        content: dict[str, Any] = self._adapter.dump_python(record, mode="json", by_alias=True, **options)
        return content if self.version == 1 else {VERSION: self.version, **content}

    def load(self, content: Any) -> T:
        """Read a record of this version or of an earlier one."""
        try:
            version = int(content.get(VERSION, 1))
            if version > self.version:
                raise SufficeError(f"{self._description} has format {version}, from a newer Suffice. Upgrade Suffice.")
            for upgrade in self._upgrades[version - 1 :]:
                content = upgrade(content)
            return self._adapter.validate_python(content)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise DamagedRecord(f"{self._description} does not have the form in which Suffice stores it.") from error
