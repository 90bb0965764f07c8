"""The app: the plugins' routes, the status page, and errors as JSON."""

import logging

from flask import Flask
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from suffice import plugins
from suffice.errors import SufficeError
from suffice.reports.status import status_page
from suffice.schedule.loop.status import Status
from suffice.workspace import Workspace

log = logging.getLogger(__name__)

Reply = tuple[dict[str, str], int]


def create_app(workspace: Workspace) -> Flask:
    app = Flask("suffice")
    for name in plugins.installed("server"):
        if routes := workspace.server(name).blueprint():
            app.register_blueprint(routes)

    @app.get("/status")
    def status() -> str:
        return status_page(Status.stored(workspace.store), refreshes=True)

    @app.errorhandler(SufficeError)
    def refuse(error: SufficeError) -> Reply:
        log.warning("%s", error)
        return {"error": str(error)}, 400

    @app.errorhandler(ValidationError)
    def refuse_body(error: ValidationError) -> Reply:
        first = error.errors()[0]
        return refuse(SufficeError(f"The request's {'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}."))

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> Reply:
        return {"error": error.description or error.name}, error.code or 500

    return app
