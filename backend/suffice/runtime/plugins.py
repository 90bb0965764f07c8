"""Finding further tools, engines and annotation servers through entry points, so that the core imports none."""

from importlib.metadata import entry_points
from typing import Any, Literal

from suffice.errors import SufficeError

Role = Literal["tool", "engine", "server", "demo"]
USUAL_SERVER = "label-studio"  # whose files are meant where no project is named


def installed(role: Role) -> list[str]:
    """Return the sorted names that packages have registered for the role."""
    return sorted(entry_points(group=f"suffice.{role}s").names)


def require(role: Role, name: str) -> None:
    """Refuse a name that is not installed, and say which are."""
    if name not in installed(role):
        raise SufficeError(f"There is no {role} called {name!r}. Choose from: {', '.join(installed(role))}.")


def load(role: Role, name: str) -> Any:
    """Import and return what is registered under the name."""
    require(role, name)
    return entry_points(group=f"suffice.{role}s")[name].load()


def packages() -> set[str]:
    """Return the names of the core's package and of each server plugin's."""
    return {"suffice", *(entry.module.partition(".")[0] for entry in entry_points(group="suffice.servers"))}
