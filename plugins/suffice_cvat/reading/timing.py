"""Working time. CVAT records it by job, among its events, and only where its analytics are running."""

import csv
import io
import logging
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from suffice.domain.prices import Prices
from suffice.servers.checks import Caution
from suffice.sources.table import LONGEST_CELL
from suffice_cvat.api.access import Access
from suffice_cvat.api.client import CvatRefusal
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format.frames import CvatJob
from suffice_cvat.reading.history import as_answer
from suffice_cvat.reading.snapshot import ProjectSnapshot

log = logging.getLogger(__name__)

LAG = 300  # seconds after a job's last change, by which all of its events have arrived
RETRY_SECONDS = 600  # after a refusal
EXPORT_TIMEOUT = 300  # seconds
UNTIMED = "There is no working time, so answers count at their tools' prices."


class _JobTime(NamedTuple):
    """One job's working time. The store keeps it as a list, in this order."""

    seconds: float
    job_updated: str  # the job's last change, as of the reading
    read_at: float  # in seconds since 1970
    is_whole: bool = False  # the first release did not check that its token saw everyone's events

    def is_outdated(self, job: CvatJob, now: float) -> bool:
        """Tell whether the job has changed since, or its last events were still on their way and have now arrived."""
        complete_at = datetime.fromisoformat(job.updated).timestamp() + LAG
        return not self.is_whole or self.job_updated != job.updated or self.read_at < complete_at <= now


class WorkingTime:
    """Finds how long each answer took. The store keeps each job's time, since an export of events is slow."""

    def __init__(self, api: ProjectApi) -> None:
        self._api = api
        self._refused_at: float | None = None

    def seconds_by_answer(self, snapshot: ProjectSnapshot, prices: Prices) -> dict[str, float]:
        """Return the known working times, by the id of a job frame.

        A finished job's time is shared among its answers and skips by the price of their tools. In a wave's job that
        has neither, it goes to the first frame.
        """
        finished_jobs = [job for job in snapshot.jobs if job.is_finished]
        times = self._job_times(finished_jobs)
        seconds = {}
        for job in finished_jobs:
            job_time = times.get(str(job.id))
            if job_time is None or not (job_time.seconds and job_time.is_whole):
                continue
            weights = {
                job_frame.id: max(1, prices.spent(as_answer(job_frame, None)))
                for job_frame in snapshot.jobs[job]
                if job_frame.is_answer or (job_frame.is_skipped and job_frame.frame.wave)
            }
            weights = weights or {job_frame.id: 1 for job_frame in snapshot.jobs[job][:1] if job_frame.frame.wave}
            total_weight = sum(weights.values())
            for answer_id, weight in weights.items():
                seconds[answer_id] = round(job_time.seconds * weight / total_weight, 3)
        return seconds

    def check(self) -> str:
        """Try an export of events, for `suffice doctor`."""
        try:
            self._export_milliseconds(datetime.now(UTC))
        except CvatRefusal as error:
            raise Caution(f"{UNTIMED} {error}") from error
        return "The token sees the whole team's working time."

    def _job_times(self, jobs: Sequence[CvatJob]) -> dict[str, _JobTime]:
        """Return the known times by job id, after asking the server for those that are missing or outdated."""
        store, now = self._api.store, time.time()
        times = {job_id: _JobTime(*fields) for job_id, fields in store.document(self._api.key, "times").items()}
        due = [job for job in jobs if str(job.id) not in times or times[str(job.id)].is_outdated(job, now)]
        was_just_refused = self._refused_at is not None and now - self._refused_at <= RETRY_SECONDS
        if not due or was_just_refused:
            return times
        try:
            milliseconds = self._export_milliseconds(min(datetime.fromisoformat(job.created) for job in due))
        except CvatRefusal as error:
            if self._refused_at is None:
                log.warning("%s %s", UNTIMED, error)
            self._refused_at = now
            return times
        for job in due:
            times[str(job.id)] = _JobTime(milliseconds[str(job.id)] / 1000, job.updated, now, is_whole=True)
        store.save_document(self._api.key, "times", times)
        return times

    def _export_milliseconds(self, since: datetime) -> Counter[str]:
        """Export the project's events, and add up the working time in them by job id."""
        client, access = self._api.client, Access.of(self._api)
        if access.why_time_is_partial:
            raise CvatRefusal(access.why_time_is_partial)
        scope = {} if access.is_admin else self._api.in_organization  # without which others get only their own events
        started = client.call("events.create_export", project_id=self._api.id, _from=since, **scope)
        finished = client.wait(started["rq_id"], "export its events", EXPORT_TIMEOUT)
        csv.field_size_limit(LONGEST_CELL)
        milliseconds: Counter[str] = Counter()
        with client.open_result(finished) as file:
            for row in csv.DictReader(io.TextIOWrapper(file, "utf-8", errors="replace", newline="")):
                if row.get("scope") == "send:working_time":
                    milliseconds[row["job_id"]] += int(row["duration"] or 0)
        return milliseconds
