"""For teams that start their backends with `label-studio-ml`: the same predictions as `suffice serve`."""

from functools import cache
from typing import Any

from label_studio_ml.model import LabelStudioMLBase

from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.remote import key_of
from suffice_label_studio.backend.predictor import Predictor

__all__ = ["SufficeModel"]


@cache
def _shared() -> tuple[Client, Predictor]:
    """Return the one client and predictor. The library builds model objects at will, and the weights outlive them."""
    workspace = Workspace()
    client = Client.from_environment(workspace.settings)
    return client, Predictor(workspace, client)


class SufficeModel(LabelStudioMLBase):  # type: ignore[misc]
    """Suffice's advice and masks, as a model for `label-studio-ml`."""

    def predict(self, tasks: list[Json], context: Json | None = None, **_: Any) -> list[Json | list[Json]]:
        """Return masks for the prompt in `context`, or without one, each task's advice and pre-annotations."""
        client, predictor = _shared()
        key = ""
        config = self.label_config
        # The library keeps the config of the first project that it met, so ask the server for this one's.
        if client.url and tasks and tasks[0].get("project"):
            project = client.call("GET", f"/api/projects/{tasks[0]['project']}/")
            key = key_of(project)
            config = project["label_config"]
        return predictor.predict(key, config, tasks, context)[0]
