"""Running the app under Waitress."""

import importlib
import logging
import threading

from waitress import create_server

from suffice.errors import SufficeError
from suffice.web.app import create_app
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

# A thread for every connection, so that a health check never queues behind predictions.
# The work itself is bounded elsewhere, by `parallel.WORKERS`.
CONNECTIONS = 200


def serve(workspace: Workspace) -> None:
    host, port = workspace.settings.host, workspace.settings.port
    app = create_app(workspace)
    # Linking PyTorch holds up every thread, for longer than a health check waits. So do it before listening.
    importlib.import_module("torch")
    try:
        server = create_server(app, host=host, port=port, threads=CONNECTIONS, connection_limit=CONNECTIONS)
    except (OSError, ValueError) as error:
        raise SufficeError(f"Suffice cannot listen on {host}:{port} ({error}). See --host and --port.") from error
    threading.Thread(target=_load_models, args=[workspace], daemon=True).start()
    log.info("Listening on http://%s:%s", host, port)
    server.run()


def _load_models(workspace: Workspace) -> None:
    try:
        workspace.forecaster.load()
    except SufficeError as error:
        log.error("Masks work, but forecasts do not. %s", error)
    else:
        log.info("The forecast models are ready.")
