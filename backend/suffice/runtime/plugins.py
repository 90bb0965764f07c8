"""Finding further tools, engines and annotation servers through entry points, so that the core imports none."""

from importlib.metadata import entry_points
from typing import Any, Literal

from suffice.errors import SufficeError

Role = Literal["tool", "engine", "server", "demo"]
USUAL_SERVER = "label-studio"  # whose files are meant where no project is named


def installed(role: Role) -> list[str]:
    return sorted(entry_points(group=f"suffice.{role}s").names)


def require(role: Role, name: str) -> None:
    if name not in installed(role):
        raise SufficeError(f"There is no {role} called {name!r}. Choose from: {', '.join(installed(role))}.")


def load(role: Role, name: str) -> Any:
    require(role, name)
    return entry_points(group=f"suffice.{role}s")[name].load()


def packages() -> set[str]:
    """The core's package and each server plugin's."""
    return {"suffice", *(entry.module.partition(".")[0] for entry in entry_points(group="suffice.servers"))}
