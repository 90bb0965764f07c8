"""The app: the plugins' routes, the health check, the pages, and errors as JSON."""

import logging
import secrets

from flask import Flask, Response, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from suffice.errors import StoreError, SufficeError, bad_request
from suffice.imaging.limits import require_plain_json
from suffice.runtime import plugins
from suffice.web.guard import Guard
from suffice.web.metrics import CONTENT_TYPE, metrics_page
from suffice.web.pages import pages
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

Refusal = tuple[dict[str, str], int]


def create_app(workspace: Workspace, guarded: bool = True) -> Flask:
    """Build the backend. If it is `guarded`, every route but the health check needs the password."""
    app = Flask("suffice")
    app.config |= {"SECRET_KEY": secrets.token_hex(), "SESSION_COOKIE_NAME": "suffice"}  # for forms and their replies
    megabytes = workspace.settings.request_megabytes
    app.config["MAX_CONTENT_LENGTH"] = int(megabytes * 1e6)
    if guarded:
        app.before_request(Guard(workspace.settings.home))
    app.before_request(lambda: require_plain_json(request.get_data()))
    app.register_blueprint(pages(workspace))
    for name in plugins.installed("server"):
        if routes := workspace.server(name).blueprint():
            app.register_blueprint(routes)

    @app.get("/")
    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "UP"}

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
