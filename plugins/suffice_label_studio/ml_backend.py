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
    """The library builds a new model object whenever it likes; the loaded weights outlive them."""
    workspace = Workspace()
    client = Client.from_environment(workspace.settings)
    return client, Predictor(workspace, client)


class SufficeModel(LabelStudioMLBase):  # type: ignore[misc]
    def predict(self, tasks: list[Json], context: Json | None = None, **_: Any) -> list[Json | list[Json]]:
        client, predictor = _shared()
        key, config = "", self.label_config
        # The library keeps the config of the first project that it met, so ask the server for this one's.
        if client.url and tasks and tasks[0].get("project"):
            project = client.call("GET", f"/api/projects/{tasks[0]['project']}/")
            key, config = key_of(project), project["label_config"]
        return predictor.predict(key, config, tasks, context)[0]
