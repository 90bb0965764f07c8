"""Writing a plan into a project. Each step starts from what the server holds, so it can be cut short and repeated."""

from collections.abc import Sequence
from functools import cached_property

from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, Assignment
from suffice.errors import SufficeError
from suffice.runtime.progress import Track
from suffice.servers.advice import whereabouts
from suffice.settings import Settings
from suffice.tools import Tool
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.api.records import FollowUpRecord, WaveRecords
from suffice_cvat.api.team import team
from suffice_cvat.format import advice
from suffice_cvat.format.advice import Advice
from suffice_cvat.format.frames import JobFrame
from suffice_cvat.reading.history import histories
from suffice_cvat.reading.snapshot import SnapshotReader
from suffice_cvat.writing import waves
from suffice_cvat.writing.assigning import JobAssigner, JobTarget


class PlanWriter:
    def __init__(
        self, remote: ProjectApi, mirror: SnapshotReader, assignments: Sequence[Assignment], settings: Settings
    ) -> None:
        self._remote, self._mirror, self._assignments, self._settings = remote, mirror, assignments, settings
        self._costs = Prices.assumed(settings, [answer for each in assignments for answer in each.task.answers])
        self._records = WaveRecords.load(remote)
        self._read()

    def preview(self) -> list[str]:
        dealer, first = self._dealer(), self._reading.last_wave + 1
        new = enumerate(dealer.waves(self._settings.job_images, None), start=first)
        lines = [f"To create: {waves.describe(wave, number)}." for number, wave in new]
        if changed := sum(map(self._changes, dealer.deals)):
            lines.append(f"Jobs that nobody has begun, and that get other advice or another assignee: {changed:,}.")
        return [*lines, f"Jobs go to: {', '.join(self._team)}."] if lines else []

    def apply(self, again: bool, track: Track) -> int:
        """Counts the writes."""
        remote, records = self._remote, self._records
        self._reading.labels.require_complete(remote.id)
        if writes := waves.settle(self._reading, remote):
            self._read()
        records.claim(self._reading.last_wave, remote)  # which takes the project over from another store
        writes += self._hand_out()
        supply = 60 * self._settings.wave_minutes if again else None
        for wave in self._dealer().waves(self._settings.job_images, supply):
            records.claim(number := self._reading.last_wave + 1, remote)
            writes += waves.create(wave, number, self._images, remote, track)
            self._read()
            writes += self._hand_out()
        for deal in filter(self._changes, self._dealer().deals if writes and not again else ()):
            raise SufficeError(f"Job {deal.job.id} is not as it was written. Someone may have changed it; apply again.")
        return writes

    def _hand_out(self) -> int:
        """What frees budget comes first."""
        due = sorted(filter(self._changes, self._dealer().deals), key=self._added_seconds)
        if writes := sum(map(self._write, due)):
            self._read()
        return writes

    def _write(self, deal: JobTarget) -> int:
        """A job has its advice before it has its person."""
        remote, job, labels = self._remote, deal.job, self._reading.labels
        new, changed, shapes = list[Json](), list[Json](), list[Json]()
        for sheet, wanted in self._new_advice(deal).items():
            label = (labels.tag or {})["id"]
            tag = {"frame": sheet.frame.number, "label_id": label, "attributes": labels.attributes(label, wanted)}
            (changed if sheet.tag else new).append(tag | {"source": "auto"} | ({"id": sheet.tag} if sheet.tag else {}))
            if sheet in deal.asked and not sheet.shapes:
                shapes += self._earlier_work(sheet, deal.asked[sheet])
        if shapes:
            self._records.save(remote)
        writes = remote.annotate(job.id, "create", new, shapes) + remote.annotate(job.id, "update", changed, [])
        if deal.person != job.assignee:
            remote.assign(job.id, self._team[deal.person] if deal.person else None)
        self._mirror.forget(job)
        return writes + (deal.person != job.assignee)

    def _earlier_work(self, sheet: JobFrame, assignment: Assignment) -> list[Json]:
        """What a follow-up opens with. An opinion opens empty."""
        if not (follow_up := assignment.follow_up):
            return []
        answer = self._images[sheet.frame.image].corrected(follow_up.corrects)
        given = [each for each in answer.objects if not each.is_prompt]
        self._records.links[sheet.id] = FollowUpRecord(
            follow_up, {each.key: each.state for each in given}, answer.author
        )
        doubtful = {each.region for each in follow_up.doubts}
        return [each.copied(sheet.frame.number, each.key in doubtful, self._reading.labels) for each in given]

    def _changes(self, deal: JobTarget) -> bool:
        return deal.person != deal.job.assignee or bool(self._new_advice(deal))

    def _new_advice(self, deal: JobTarget) -> dict[JobFrame, Advice]:
        """A job that goes to nobody needs none."""
        sheets = [each for each in self._reading.jobs[deal.job] if deal.person and not each.frame.is_deleted]
        wanted = {each: self._advice(each, deal.asked.get(each)) for each in sheets}
        return {sheet: each for sheet, each in wanted.items() if not each.items() <= sheet.advice.items()}

    def _advice(self, sheet: JobFrame, assignment: Assignment | None) -> Advice:
        if not (assignment and assignment.follow_up):
            return advice.on_assignment(assignment, self._settings) if assignment else advice.SKIP
        earlier = self._images[sheet.frame.image].corrected(assignment.follow_up.corrects)
        places = {each.key: whereabouts(each.bounds, *sheet.frame.size) for each in earlier.objects}
        return advice.on_follow_up(assignment.follow_up.doubts, places)

    def _added_seconds(self, deal: JobTarget) -> float:
        before = (each.tool for each in self._reading.jobs[deal.job] if each.is_waiting and each.tool)
        return sum(self._price(each.tool) for each in deal.asked.values()) - sum(map(self._price, before))

    def _price(self, tool: Tool) -> float:
        return self._costs.spent(Answer("", (tool,) * max(1, round(self._costs.objects)), None))

    def _dealer(self) -> JobAssigner:
        present = [each for each in self._assignments if each.task.id in self._images]
        return JobAssigner(self._reading, self._records.links, present, list(self._team), self._price)

    def _read(self) -> None:
        self._reading = self._mirror.read()
        self._images = histories(self._reading.sheets, self._records.links)

    @cached_property
    def _team(self) -> dict[str, int]:
        return team(self._remote, self._settings)
