from suffice.cli import console, options
from suffice.connection import connecting
from suffice.workspace import Workspace


def disconnect(project: options.ProjectArgument) -> None:
    """Put back everything that Suffice changed in a project. Annotations stay."""
    workspace = Workspace()
    target = workspace.project(project)
    done = connecting.disconnect(workspace, target, console.track)
    if done:
        print(*done, f"Disconnected {target.title!r}.", sep="\n")
    else:
        print(f"Nothing to undo in {target.title!r}.")
