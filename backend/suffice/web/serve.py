"""Running the app under Waitress, until Ctrl-C or SIGTERM."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread
from typing import Any

from waitress.server import create_server

from suffice.errors import SufficeError
from suffice.net import password
from suffice.net.addresses import is_loopback
from suffice.runtime.threads import CORES, limit_cores
from suffice.scheduler.loop import run_when_possible
from suffice.web.app import create_app
from suffice.web.guard import Guard
from suffice.web.uploads import guarded_channel
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

# A thread for every connection, so that a health check never queues behind predictions.
# The work itself is bounded elsewhere, by `runtime.threads.WORKERS`.
CONNECTIONS = 200
GRACE = 8  # seconds for the work under way to end. Docker waits 10


def serve(workspace: Workspace, scheduled: Sequence[str], guarded: bool) -> None:
    """Answer requests until the process is interrupted, and run the schedulers of the `scheduled` projects."""
    access = _access(workspace, guarded)
    for address in scheduled:
        workspace.server_name(address)  # refuses a slip of the keyboard, which no waiting would mend
    rounds = [
        Thread(target=run_when_possible, args=[workspace, address], daemon=True) for address in dict.fromkeys(scheduled)
    ]
    server = _listen(workspace, guarded)
    with suppress(KeyboardInterrupt):
        listener = Thread(target=server.run, daemon=True)
        for thread in (listener, Thread(target=_load_models, args=[workspace], daemon=True), *rounds):
            thread.start()
        log.info("Listening on http://%s:%s. %s", workspace.settings.host, workspace.settings.port, access)
        while listener.is_alive():
            time.sleep(1)
    with suppress(KeyboardInterrupt):  # a second one does not wait
        _stop(workspace, server, rounds)


def _access(workspace: Workspace, guarded: bool) -> str:
    """Return a sentence on who may call the backend. Refuse to serve other machines without a password."""
    host, home = workspace.settings.host, workspace.settings.home
    if not guarded:
        return "It asks for no password, so anyone who reaches it can use its token to read images."
    if password.read(home):
        return f"For the page at /status, the user is {password.USER} and the password is in {password.place(home)}."
    if is_loopback(host):
        return "It has no password until `suffice connect` makes one. The status page is at /status."
    raise SufficeError(
        f"Other machines can reach {host}, and the backend has no password. Set {password.VARIABLE}, the same here "
        "and for `suffice connect`. To go without one, add --no-auth."
    )


def _listen(workspace: Workspace, guarded: bool) -> Any:
    """Return a Waitress server that has bound its port, and is not running yet."""
    host, port = workspace.settings.host, workspace.settings.port
    app = create_app(workspace, guarded)
    # This links PyTorch, which holds up every thread for longer than a health check waits. So do it before listening.
    limit_cores(max(1, CORES // 2))  # half for a prompt, and half for encoding ahead
    # Waitress hangs up on a larger body, and the sender may then miss the reason. The app refuses more politely.
    sizes = {"max_request_body_size": 2 * app.config["MAX_CONTENT_LENGTH"], "connection_limit": CONNECTIONS}
    try:
        sockets: dict[int, Any] = {}
        server = create_server(app, map=sockets, host=host, port=port, threads=CONNECTIONS, **sizes)
    except (OSError, ValueError) as error:
        raise SufficeError(f"Suffice cannot listen on {host}:{port} ({error}). See --host and --port.") from error
    if guarded:
        for socket in sockets.values():
            socket.channel_class = guarded_channel(Guard(workspace.settings.home))
    return server


def _load_models(workspace: Workspace) -> None:
    try:
        workspace.models(workspace.settings).forecaster.load()
    except SufficeError as error:
        log.error("Masks work, but forecasts do not. %s", error)
    else:
        log.info("The forecast models are ready.")


def _stop(workspace: Workspace, server: Any, rounds: Sequence[Thread]) -> None:
    """Stop once the requests under way have their answers.

    A round that outlasts the grace is cut short, which any round may be.
    """
    log.info("Stopping.")
    deadline = time.monotonic() + GRACE
    workspace.stop()
    server.task_dispatcher.shutdown(timeout=GRACE)
    for thread in filter(Thread.is_alive, rounds):
        thread.join(deadline - time.monotonic())
    time.sleep(0.2)  # for the last replies to leave
    log.info("Stopped.")
