"""Running the app under Waitress."""

import importlib
import logging
import threading
from collections.abc import Sequence
from contextlib import ExitStack

from waitress import create_server

from suffice.errors import SufficeError
from suffice.progress import silent
from suffice.schedule.lock import exclusively
from suffice.schedule.loop.running import keep_running, start
from suffice.schedule.loop.scheduler import Scheduler
from suffice.web.app import create_app
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

# A thread for every connection, so that a health check never queues behind predictions.
# The work itself is bounded elsewhere, by `parallel.WORKERS`.
CONNECTIONS = 200


def serve(workspace: Workspace, scheduled: Sequence[str] = ()) -> None:
    """`scheduled` are the addresses of projects whose schedulers run in this process."""
    with ExitStack() as locks:
        schedulers = []
        for address in dict.fromkeys(scheduled):
            project = workspace.project(address)
            locks.enter_context(exclusively(workspace.store, project))
            schedulers.append(start(workspace, project, {}, silent))
        _listen(workspace, schedulers)


def _listen(workspace: Workspace, schedulers: Sequence[Scheduler]) -> None:
    host, port = workspace.settings.host, workspace.settings.port
    app = create_app(workspace)
    # Linking PyTorch holds up every thread, for longer than a health check waits. So do it before listening.
    importlib.import_module("torch")
    try:
        server = create_server(app, host=host, port=port, threads=CONNECTIONS, connection_limit=CONNECTIONS)
    except (OSError, ValueError) as error:
        raise SufficeError(f"Suffice cannot listen on {host}:{port} ({error}). See --host and --port.") from error
    threading.Thread(target=_load_models, args=[workspace], daemon=True).start()
    for each in schedulers:
        threading.Thread(target=keep_running, args=[each, workspace], daemon=True).start()
    log.info("Listening on http://%s:%s. The status page is at /status.", host, port)
    server.run()


def _load_models(workspace: Workspace) -> None:
    try:
        workspace.forecaster.load()
    except SufficeError as error:
        log.error("Masks work, but forecasts do not. %s", error)
    else:
        log.info("The forecast models are ready.")
