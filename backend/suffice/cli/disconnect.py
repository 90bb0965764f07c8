from suffice.cli import console, options
from suffice.connection import connecting
from suffice.workspace import Workspace


def disconnect(project: options.ProjectArgument) -> None:
    """Put back everything that Suffice changed in a project. Annotations stay."""
    workspace = Workspace()
    target = workspace.project(project)
    done = connecting.disconnect(workspace, target, console.track)
    if done:
        console.say("\n".join([*done, f"Disconnected {target.title!r}."]))
    else:
        console.say(f"Nothing to undo in {target.title!r}.")
