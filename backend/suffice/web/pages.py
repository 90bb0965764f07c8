"""The projects' pages, and the actions that their forms ask for."""

import hmac
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, abort, current_app, flash, get_flashed_messages, redirect, request, send_file
from flask.typing import ResponseReturnValue

from suffice.errors import StoreError, SufficeError
from suffice.reports import steering as words
from suffice.reports.dashboard import Controls, confirmation_page, status_page
from suffice.runtime.progress import silent
from suffice.scheduler.overview import Overview
from suffice.scheduler.steering import Steering, set_paused
from suffice.workspace import Workspace

FORMATS = "coco", "yolo", "png"
FOREIGN = "This form did not come from the project's page, or the backend has restarted. Reload the page."


def pages(workspace: Workspace) -> Blueprint:
    """Return the routes. Their links are relative, so they also work under a proxy's prefix."""
    routes = Blueprint("pages", __name__)

    def overview_of(page: str) -> Overview:
        found = next((overview for overview in Overview.stored(workspace) if overview.page == page), None)
        return found or abort(404, "No scheduler has made a round on this project. /status has those that one has.")

    @routes.get("/status")
    def every_project() -> str:
        return status_page(Overview.stored(workspace), Controls(_token(), "status/"))

    @routes.get("/status/<page>")
    def one_project(page: str) -> str:
        return status_page([overview_of(page)], Controls(_token(), "", list(map(str, get_flashed_messages()))))

    @routes.post("/status/<page>")
    def act(page: str) -> ResponseReturnValue:
        _require_own_form()
        actions = Actions(workspace, overview_of(page), request.form.to_dict())
        try:
            return actions.perform()
        except SufficeError as error:
            refusal = confirmation_page("Nothing was changed", [str(error)], [], None, {}, page)
            return refusal, 503 if isinstance(error, StoreError) else 400

    @routes.after_request
    def keep_to_itself(response: Response) -> Response:
        """Keep the page out of other sites' frames, in which a click on it could be stolen."""
        response.headers.update({"X-Frame-Options": "DENY", "Cache-Control": "no-store"})
        return response

    return routes


class Actions:
    """Answers one form. An action that costs time or money first shows what it would do, and asks."""

    def __init__(self, workspace: Workspace, overview: Overview, form: Mapping[str, str]) -> None:
        self._workspace, self._overview, self._form = workspace, overview, form
        self._is_confirmed = "confirmed" in form

    def perform(self) -> ResponseReturnValue:
        actions: dict[str, Callable[[], ResponseReturnValue]] = {
            "pause": lambda: self._done(set_paused(self._workspace, self._overview.key, True)),
            "resume": lambda: self._done(set_paused(self._workspace, self._overview.key, False)),
            "budget": self._budget,
            "review": self._review,
            "withdraw": lambda: self._done(self._steering().withdraw_reviews(*self._reviewed)),
            "export": self._export,
        }
        if (action := self._form.get("action", "")) not in actions:
            raise SufficeError(f"There is no action {action!r}.")
        return actions[action]()

    def _budget(self) -> ResponseReturnValue:
        steering, budget = self._steering(), self._form.get("budget", "")
        if self._is_confirmed:
            return self._done(steering.set_budget(budget))
        present, wanted = steering.plans_for(budget)
        return self._ask(
            f"Set the budget to {wanted.budget}", words.on_budget(wanted), words.budget_rows(present, wanted)
        )

    def _review(self) -> ResponseReturnValue:
        steering = self._steering()
        order = steering.review_order(*self._reviewed)
        if self._is_confirmed:
            return self._done(steering.order_reviews(order))
        return self._ask("Send for review", words.on_reviews(order))

    def _export(self) -> ResponseReturnValue:
        from suffice.export import job
        from suffice.export.reading import ArchiveReader
        from suffice.export.request import ExportRequest
        from suffice.export.splitting import parse_split
        from suffice.reports.export import warnings

        data_format, split = self._form.get("format", ""), self._form.get("split", "").strip()
        if data_format not in FORMATS:
            raise SufficeError(f"There is no format {data_format!r}. Choose from: {', '.join(FORMATS)}.")
        shares, with_images = parse_split(split) if split else (), "images" in self._form
        if not self._is_confirmed:
            sentence = "This reads every answer, which takes about half a minute for each thousand tasks."
            return self._ask("Download the export", [sentence, "For a large project, use `suffice export`."])
        archive = self._steering().project.archive()
        reader = ArchiveReader(self._workspace, self._overview.settings, None, with_images)
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "export")
            totals, _ = job.export(archive, reader, ExportRequest(data_format, folder, split=shares), silent)
            (folder / "report.txt").write_text("\n".join([*reader.notes, *warnings(totals), ""]), errors="replace")
            packed = Path(shutil.make_archive(str(folder), "zip", folder)).open("rb")  # noqa: SIM115, it outlasts its name
        return send_file(packed, as_attachment=True, download_name=f"suffice-{data_format}.zip")

    @property
    def _reviewed(self) -> tuple[list[str], list[str]]:
        """Return the tasks and the people that the form names."""
        task, person = (self._form.get(name, "").strip() for name in ("task", "person"))
        return [task] * bool(task), [person] * bool(person)

    def _steering(self) -> Steering:
        if not (address := self._overview.status.address):
            raise SufficeError("This status is from an earlier release. Its actions work after the next round.")
        project = self._workspace.project(address)
        if project.key != self._overview.key:
            raise SufficeError(f"For this backend, {address} is another project. Check which server it is set to.")
        return Steering(self._workspace, project, silent)

    def _ask(self, action: str, sentences: Sequence[str], rows: Sequence[Mapping[str, object]] = ()) -> str:
        title = f"{self._overview.status.title}: {action[0].lower()}{action[1:]}?"
        return confirmation_page(title, sentences, rows, action, self._form, self._overview.page)

    def _done(self, message: str) -> ResponseReturnValue:
        flash(message)
        return redirect(self._overview.page, 303)


def _token() -> str:
    return hmac.new(str(current_app.secret_key).encode(), b"forms", "sha256").hexdigest()


def _require_own_form() -> None:
    """Refuse a form from another site. A browser would send the password with it, but no site can read our token."""
    is_own_site = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    if not (is_own_site and hmac.compare_digest(request.form.get("token", "").encode(), _token().encode())):
        abort(403, FOREIGN)
