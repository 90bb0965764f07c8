"""The app: the plugins' routes, the health check, the status page, and errors as JSON."""

import logging

from flask import Flask, Response, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from suffice.errors import StoreError, SufficeError, bad_request
from suffice.imaging.limits import require_plain_json
from suffice.reports.status import status_page
from suffice.runtime import plugins
from suffice.scheduler.status import Status
from suffice.web.guard import Guard
from suffice.web.metrics import CONTENT_TYPE, metrics_page
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

Refusal = tuple[dict[str, str], int]


def create_app(workspace: Workspace, guarded: bool = True) -> Flask:
    """Build the backend. If it is `guarded`, every route but the health check needs the password."""
    app = Flask("suffice")
    megabytes = workspace.settings.request_megabytes
    app.config["MAX_CONTENT_LENGTH"] = int(megabytes * 1e6)
    if guarded:
        app.before_request(Guard(workspace.settings.home))
    app.before_request(lambda: require_plain_json(request.get_data()))
    for name in plugins.installed("server"):
        if routes := workspace.server(name).blueprint():
            app.register_blueprint(routes)

    @app.get("/")
    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "UP"}

    @app.get("/status")
    def status() -> str:
        return status_page(Status.stored(workspace.store), refreshes=True)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(metrics_page(workspace), content_type=CONTENT_TYPE)

    @app.after_request
    def count_failure(response: Response) -> Response:
        if response.status_code >= 400 and response.status_code != 401:  # a browser asks without the password first
            workspace.metrics.count_error("request")
        return response

    @app.errorhandler(SufficeError)
    def refuse(error: SufficeError) -> Refusal:
        log.warning("%s", error)
        return {"error": str(error)}, 503 if isinstance(error, StoreError) else 400

    @app.errorhandler(ValidationError)
    def refuse_body(error: ValidationError) -> Refusal:
        return refuse(bad_request(error))

    @app.errorhandler(RecursionError)
    def refuse_depth(_: RecursionError) -> Refusal:
        return refuse(SufficeError("The request's JSON is nested too deeply."))

    @app.errorhandler(413)
    def refuse_size(_: HTTPException) -> Refusal:
        reason = f"The request is over the limit of {megabytes:g} MB. Send fewer tasks, or raise request_megabytes."
        body, _status = refuse(SufficeError(reason))
        return body, 413

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> tuple[dict[str, str], int, list[tuple[str, str]]]:
        headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
        return {"error": error.description or error.name}, error.code or 500, headers

    return app
