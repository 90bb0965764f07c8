"""For teams that start their backends with `label-studio-ml`: the same predictions as `suffice serve`."""

from functools import cache
from typing import Any

from flask import Response, jsonify, request
from label_studio_ml.api import _server
from label_studio_ml.model import LabelStudioMLBase

from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.remote import key_of, project_key
from suffice_label_studio.backend.predictor import Predictor

__all__ = ["SufficeModel"]


@cache
def _shared() -> tuple[Client, Predictor]:
    """Return the one client and predictor. The library builds model objects at will, and the weights outlive them."""
    workspace = Workspace()
    client = Client.from_environment(workspace.settings)
    return client, Predictor(workspace, client)


def _with_our_version(response: Response) -> Response:
    """Have /setup name the version that the predictions carry, or each opening of a task would store another one.

    The library's release on PyPI gives a model no say in that reply.
    """
    if request.path != "/setup" or response.status_code != 200:
        return response
    _, predictor = _shared()
    return jsonify(model_version=predictor.model_version(project_key(str(request.get_json().get("project")))))


_server.after_request(_with_our_version)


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
