"""Working time. CVAT records it by job, among its events, and only where its analytics are running."""

import csv
import io
import logging
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from suffice.domain.prices import Prices
from suffice.sources.table import LONGEST_CELL
from suffice_cvat.api.client import CvatRefusal
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format.frames import CvatJob
from suffice_cvat.reading.history import answer
from suffice_cvat.reading.snapshot import ProjectSnapshot

log = logging.getLogger(__name__)

LAG = 300  # seconds after a job's last change, by which all of its events have arrived
RETRY = 600  # seconds after a refusal
PATIENCE = 300


class WorkingTime:
    def __init__(self, remote: ProjectApi) -> None:
        self._remote = remote
        self._refused_at: float | None = None

    def seconds(self, reading: ProjectSnapshot, costs: Prices) -> dict[str, float]:
        """By sheet. A finished job's time is shared among its answers by the price of their tools."""
        finished = [job for job in reading.jobs if job.is_finished]
        found: dict[str, float] = {}
        for job, total in zip(finished, self._totals(finished), strict=True):
            prices = {s.id: max(1, costs.spent(answer(s, None))) for s in reading.jobs[job] if total and s.is_answer}
            whole = sum(prices.values())
            found |= {sheet: round(total * price / whole, 3) for sheet, price in prices.items()}
        return found

    def _totals(self, jobs: Sequence[CvatJob]) -> list[float]:
        """0 where none is known. The store keeps each job's, with when the job was updated and when it was read."""
        store, key, now = self._remote.store, self._remote.key, time.time()
        known = store.document(key, "times")

        def is_due(job: CvatJob) -> bool:
            _, updated, read_at = known.get(str(job.id), (0, None, 0))
            return updated != job.updated or read_at < datetime.fromisoformat(job.updated).timestamp() + LAG <= now

        if (due := list(filter(is_due, jobs))) and (self._refused_at is None or now - self._refused_at > RETRY):
            try:
                totals = self._export(min(datetime.fromisoformat(job.created) for job in due))
            except CvatRefusal as error:
                if self._refused_at is None:
                    log.warning("There is no working time, so answers count at their tools' prices. %s", error)
                self._refused_at = now
            else:
                known |= {str(job.id): (totals[str(job.id)] / 1000, job.updated, now) for job in due}
                store.save_document(key, "times", known)
        return [known.get(str(job.id), [0])[0] for job in jobs]

    def _export(self, since: datetime) -> Counter[str]:
        """Milliseconds, by job."""
        client, totals = self._remote.client, Counter[str]()
        started = client.call("events.create_export", project_id=self._remote.id, _from=since)
        csv.field_size_limit(LONGEST_CELL)
        with client.result(client.wait(started["rq_id"], "export its events", PATIENCE)) as file:
            for row in csv.DictReader(io.TextIOWrapper(file, "utf-8", errors="replace", newline="")):
                if row.get("scope") == "send:working_time":
                    totals[row["job_id"]] += int(row["duration"] or 0)
        return totals
