"""Writing a plan into a project."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from suffice.domain.prices import Prices
from suffice.domain.tasks import Answer, Assignment, FollowUp
from suffice.errors import SufficeError
from suffice.runtime.progress import Track
from suffice.servers.advice import whereabouts
from suffice.settings import Settings
from suffice.tools import Tool
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.api.records import FollowUpRecord, WaveRecords
from suffice_cvat.api.team import team_ids
from suffice_cvat.format import advice
from suffice_cvat.format.advice import TagValues
from suffice_cvat.format.frames import JobFrame
from suffice_cvat.format.proposals import new_shapes
from suffice_cvat.reading.history import image_histories
from suffice_cvat.reading.snapshot import SnapshotReader
from suffice_cvat.writing import captions, uploads, waves
from suffice_cvat.writing.assigning import JobAssigner, JobTarget


class PlanWriter:
    """Makes a project's jobs match one plan.

    Each step starts from what the server holds, so the work can be cut short and repeated.
    """

    def __init__(
        self, api: ProjectApi, reader: SnapshotReader, assignments: Sequence[Assignment], settings: Settings
    ) -> None:
        self._api = api
        self._reader = reader
        self._assignments = assignments
        self._settings = settings
        answers = [answer for assignment in assignments for answer in assignment.task.answers]
        self._prices = Prices.assumed(settings, answers)
        self._records = WaveRecords.load(api)
        self._settings_in_notes = advice.settings_in_notes(settings)
        self._read_project()

    def preview(self) -> list[str]:
        """Say what `apply` would create and change, in sentences for the admin."""
        self._require_offered_tools()
        assigner = self._assigner()
        new_waves = assigner.new_waves(self._settings.job_images, None)
        lines = [
            f"To create: {waves.describe(wave, number)}."
            for number, wave in enumerate(new_waves, start=self._snapshot.last_wave + 1)
        ]
        changed_jobs = len(self._unmet_targets(assigner))
        if changed_jobs:
            lines.append(
                f"Jobs that nobody has begun, and that get other advice or another assignee: {changed_jobs:,}."
            )
        if lines:
            lines.append(f"Jobs go to: {', '.join(self._team)}.")
        return lines

    def apply(self, again: bool, track: Track) -> int:
        """Hand out the existing jobs, create waves for the rest of the plan, and return the number of writes.

        If it will be called `again`, each person gets new work only up to the setting `wave_minutes`.
        """
        self._snapshot.labels.require_complete(self._api.id)
        self._require_offered_tools()
        writes = uploads.finish_interrupted(self._api, filter(waves.wave_number, self._snapshot.empty_tasks))
        if writes:
            self._read_project()
        self._records.claim(self._snapshot.last_wave, self._api)  # which takes the project over from another store
        writes += self._hand_out_jobs()
        supply_seconds = 60 * self._settings.wave_minutes if again else None
        for wave in self._assigner().new_waves(self._settings.job_images, supply_seconds):
            number = self._snapshot.last_wave + 1
            self._records.claim(number, self._api)
            writes += waves.create(wave, number, self._images, self._api, track)
            self._read_project()
            writes += self._hand_out_jobs()
        if writes and not again:
            self._confirm()
        if self._records.settings_in_notes != self._settings_in_notes:
            self._records.settings_in_notes = self._settings_in_notes
            self._records.save(self._api)
        return writes

    def _require_offered_tools(self) -> None:
        """Refuse a plan that would have the tag name a tool which it lacks, before anything is written."""
        missing_tools = self._snapshot.labels.missing_tools
        if not missing_tools:
            return
        assigner = self._assigner()
        asked = [assignment for target in assigner.targets for assignment in target.asked.values()]
        for wave in assigner.new_waves(self._settings.job_images, None):
            asked += wave.assignments
        for assignment in asked:
            tool = assignment.follow_up.tool if assignment.follow_up else assignment.tool
            if tool in missing_tools:
                raise SufficeError(
                    f"The plan advises the tool {tool!r}, which the project's tag lacks. "
                    f"Run `suffice connect cvat:{self._api.id}`."
                )

    def _confirm(self) -> None:
        """Raise an error unless every job is now as the plan wants it."""
        unmet = self._unmet_targets(self._assigner())
        if unmet:
            raise SufficeError(
                f"Job {unmet[0].job.id} is not as it was written. Someone may have changed it; apply again."
            )

    def _hand_out_jobs(self) -> int:
        """Bring each untouched job to its target, first those that free budget. Return the number of writes."""
        unmet = sorted(self._unmet_targets(self._assigner()), key=self._added_seconds)
        writes = sum(self._write_job(target) for target in unmet)
        if writes:
            self._read_project()
        return writes

    def _write_job(self, target: JobTarget) -> int:
        """Give a job its advice, and only then its person. Return the number of writes."""
        job = target.job
        new_tags, changed_tags, copies = [], [], []
        due = self._advice_to_write(target)
        for job_frame, values in due.items():
            tag = self._snapshot.labels.new_tag(job_frame.frame.number, values)
            if job_frame.tag_id is None:
                new_tags.append(tag)
            else:
                changed_tags.append(tag | {"id": job_frame.tag_id})
            assignment = target.asked.get(job_frame)
            if assignment and assignment.follow_up and not job_frame.shapes:  # an opinion opens empty
                copies += self._open_follow_up(job_frame, assignment.follow_up)
        if copies:
            self._records.save(self._api)
        # The captions go first, since only the tags are compared with the plan.
        writes = captions.write(self._api, job.id, {each.frame.number: advice.caption(due[each]) for each in due})
        writes += self._api.annotate(job.id, "delete", [], self._proposals_to_delete(target))
        writes += self._api.annotate(job.id, "create", new_tags, copies + self._proposals_to_create(target))
        writes += self._api.annotate(job.id, "update", changed_tags, [])
        if target.person != job.assignee:
            self._api.assign(job.id, self._team[target.person] if target.person else None)
            writes += 1
        self._reader.forget(job)
        return writes

    def _open_follow_up(self, job_frame: JobFrame, follow_up: FollowUp) -> list[Json]:
        """Record that the frame shows this follow-up, and return the copies of the outlines that it opens with."""
        answer = self._images[job_frame.frame.image].corrected_answer(follow_up.corrects)
        outlines = [shape for shape in answer.objects if not shape.is_prompt]
        self._records.follow_ups[job_frame.id] = FollowUpRecord(
            follow_up, {outline.key: outline.state for outline in outlines}, answer.author
        )
        doubtful = {doubt.region for doubt in follow_up.doubts}
        labels, number, missing = self._snapshot.labels, job_frame.frame.number, []
        if review := follow_up.review:
            doubtful = {each.region for each in review.suspicions}
            missing = new_shapes(review.proposals, number, labels)
        return [outline.new_copy(number, outline.key in doubtful, labels) for outline in outlines] + missing

    def _proposals_to_create(self, target: JobTarget) -> list[Json]:
        """Return the shapes for a job that is about to get its first person.

        Later is too late: an editor that is open would not show them, and they would count as checked.
        """
        if target.job.assignee is not None:
            return []
        shapes = []
        for job_frame, assignment in target.asked.items():
            offer, frame = assignment.task.offer, job_frame.frame
            if offer and offer.proposals:
                shapes += new_shapes(offer.proposals, frame.number, self._snapshot.labels)
            elif offer:
                shapes += [shape.on_frame(frame.number) for shape in self._images[frame.image].prelabels]
        return shapes

    def _proposals_to_delete(self, target: JobTarget) -> list[Json]:
        """Return the proposals that are to be made anew, or whose image is no longer for this person alone."""
        if target.person is None or target.job in self._snapshot.jobs_in_hand:
            return []
        keeping = {job_frame for job_frame, assignment in target.asked.items() if assignment.is_for_one_person}
        return [
            shape.saved
            for job_frame in self._snapshot.jobs[target.job]
            if not job_frame.frame.corrects and (target.job.assignee is None or job_frame not in keeping)
            for shape in job_frame.shapes
            if shape.is_proposal and shape.note
        ]

    def _unmet_targets(self, assigner: JobAssigner) -> list[JobTarget]:
        return [
            target
            for target in assigner.targets
            if target.person != target.job.assignee
            or self._advice_to_write(target)
            or self._proposals_to_delete(target)
        ]

    def _advice_to_write(self, target: JobTarget) -> dict[JobFrame, TagValues]:
        """Return the advice for each of the job's frames that lacks it. A job that goes to nobody needs none."""
        if target.person is None:
            return {}
        due = {}
        for job_frame in self._snapshot.jobs[target.job]:
            if job_frame.frame.is_deleted:
                continue
            values = self._advice(job_frame, target)
            differing = {name for name, value in values.items() if job_frame.advice.get(name) != value}
            if not self._note_may_be_wrong(job_frame, target):
                differing.discard("note")  # another release may have said the same in other words
            if differing:
                due[job_frame] = values
        return due

    def _note_may_be_wrong(self, job_frame: JobFrame, target: JobTarget) -> bool:
        """Tell whether the frame's note may say the wrong thing, even if its tool and ambiguity are right."""
        have_settings_changed = self._records.settings_in_notes not in ("", self._settings_in_notes)
        is_new_follow_up = job_frame.frame.corrects is not None and not job_frame.shapes
        is_being_assigned = target.person != target.job.assignee  # notes are not kept up while a job has nobody
        return have_settings_changed or is_new_follow_up or is_being_assigned or bool(self._proposals_to_delete(target))

    def _advice(self, job_frame: JobFrame, target: JobTarget) -> TagValues:
        assignment = target.asked.get(job_frame)
        if assignment is None:
            return advice.SKIP
        tagger = advice.Tagger(self._settings, self._snapshot.labels.tools)
        if target.job.assignee is not None and not job_frame.shapes:  # it is too late for proposals
            assignment = replace(assignment, task=replace(assignment.task, offer=None))
        if assignment.follow_up is None:
            return tagger.on_assignment(assignment)
        answer = self._images[job_frame.frame.image].corrected_answer(assignment.follow_up.corrects)
        places = {shape.key: whereabouts(shape.bounds, *job_frame.frame.size) for shape in answer.objects}
        if review := assignment.follow_up.review:
            objects = {shape.key: f"the {shape.label} {places[shape.key]}" for shape in answer.objects}
            return tagger.on_review(review, objects)
        return tagger.on_follow_up(assignment.follow_up.doubts, places)

    def _added_seconds(self, target: JobTarget) -> float:
        """Return how much more work the job will ask for than it does now, which is negative if it frees budget."""
        job_frames = self._snapshot.jobs[target.job]
        tools_now = [job_frame.tool for job_frame in job_frames if job_frame.is_waiting and job_frame.tool]
        tools_planned = [assignment.tool for assignment in target.asked.values()]
        return sum(map(self._seconds_per_image, tools_planned)) - sum(map(self._seconds_per_image, tools_now))

    def _seconds_per_image(self, tool: Tool) -> float:
        return seconds_per_image(self._prices, tool)

    def _assigner(self) -> JobAssigner:
        present = [assignment for assignment in self._assignments if assignment.task.id in self._images]
        return JobAssigner(self._snapshot, self._records.follow_ups, present, list(self._team), self._seconds_per_image)

    def _read_project(self) -> None:
        self._snapshot = self._reader.read()
        self._images = image_histories(self._snapshot.job_frames, self._records.follow_ups)

    @cached_property
    def _team(self) -> dict[str, int]:
        return team_ids(self._api, self._settings)


def seconds_per_image(prices: Prices, tool: Tool) -> float:
    """Return the price of drawing a usual image with that tool, by which waves are measured."""
    return prices.spent(Answer("", (tool,) * max(1, round(prices.objects)), None))
