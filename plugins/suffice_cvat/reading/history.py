"""All that has happened to one image, in the team's jobs and in the waves, as the core sees it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from suffice.domain.final_answers import Correction, SavedAnswer, corrected_answers, final_answers
from suffice.domain.proposals import Offer
from suffice.domain.submissions import AnnotatedTask, MarkedObject, Submission
from suffice.domain.tasks import Answer, Doubt, FollowUp, InHand, Task
from suffice.tools import POLYGON, TOOLS
from suffice_cvat.api.records import FollowUpRecord
from suffice_cvat.format import objects
from suffice_cvat.format.frames import CvatJob, Frame, JobFrame
from suffice_cvat.format.shapes import SavedShape


@dataclass(frozen=True)
class ImageHistory:
    """Gathers every job frame that shows one image, and reads them as the core's task and its answers."""

    frame: Frame  # from which the image is read
    name: str  # unique in the project
    job_frames: Sequence[JobFrame]  # oldest first
    follow_up_records: Mapping[str, FollowUpRecord]  # by the id of a job frame

    def as_task(
        self, seconds: Mapping[str, float], jobs_in_hand: Collection[CvatJob], mask_earlier_boxes: bool
    ) -> Task:
        """Return the image as the core's task. `seconds` has the working times, by the id of a job frame."""
        follow_ups = tuple(
            self._with_answers(job_frame, seconds)
            for job_frame in self._follow_up_frames
            if job_frame.id in self.follow_up_records or job_frame.is_answer
        )
        bare_prompts = [
            prompt for job_frame in self.job_frames for prompt in prompts_to_outline(job_frame, mask_earlier_boxes)
        ]
        return Task(
            self.frame.image,
            self.name,
            self.frame.address,
            _answers_and_skips(self._opinion_frames, seconds),
            follow_ups=follow_ups,
            revision=self._revision(seconds),
            in_hand=self._in_hand(jobs_in_hand),
            lacking=_fingerprint(bare_prompts),
            files=self._files,
            predicted=None if self.prelabels else tuple(shape.score for shape in self._predicted_shapes) or None,
            offer=_as_offer(self.prelabels),
        )

    @property
    def prelabels(self) -> list[SavedShape]:
        """Return the masks that `prelabel --push` gave the image, as long as it has no answer."""
        if any(job_frame.is_answer for job_frame in self.job_frames):
            return []
        return [shape for shape in self._predicted_shapes if shape.note and shape.note.among]

    def predicted_objects(self, height: int, width: int) -> list[MarkedObject]:
        """Return the objects that a model has put into the team's own job."""
        found = [
            MarkedObject(shape.patch(height, width), shape.label, shape.is_prompt, shape.score)
            for shape in self._predicted_shapes
        ]
        return [predicted for predicted in found if predicted.patch.area]

    def annotated(self, read_image: Callable[[Frame], bytes]) -> AnnotatedTask | None:
        """Return the image for an export or for training, or None if it has no answer."""
        if not any(job_frame.is_answer for job_frame in self.job_frames):
            return None
        follow_ups = {job_frame.id: job_frame.is_answer for job_frame in self._follow_up_frames}
        return AnnotatedTask(
            self.frame.image,
            self._files,
            self.frame.size,
            partial(read_image, self.frame),
            self.submissions,
            follow_ups,
            has_one_look=sum(job_frame.is_answer for job_frame in self.job_frames) == 1,
        )

    def submissions(self, height: int, width: int, /, left_out: Collection[str] = ()) -> list[Submission]:
        """Return each person's final answer."""
        shapes = [shape for job_frame in self.job_frames for shape in job_frame.shapes]

        def read(answer: SavedAnswer[SavedShape]) -> Submission:
            return Submission(
                objects.regions(answer.objects, shapes, answer.id, height, width),
                [shape for shape in answer.objects if shape.is_prompt],
                answer.is_ground_truth,
                annotator=answer.author,
                warnings=answer.warnings,
            )

        answers = final_answers(self._saved_answers(), self._corrections(), left_out)
        return [answer.as_submission(read, (height, width)) for answer in answers]

    def corrected_answer(self, answer_id: str) -> SavedAnswer[SavedShape]:
        """Return the answer with that id as its follow-ups have left it, or an empty one if it is gone."""
        for answer in corrected_answers(self._saved_answers(), self._corrections()):
            if answer.id == answer_id:
                return answer
        return SavedAnswer(answer_id, "", 0, [])

    @property
    def _files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.name, self.frame.name]))

    @property
    def _predicted_shapes(self) -> list[SavedShape]:
        """Return the automatic annotations in a job of the team's that nobody has worked on."""
        for job_frame in self.job_frames:
            is_teams = not (job_frame.frame.wave or job_frame.job.is_for_truth)
            if is_teams and not job_frame.is_answer and job_frame.objects:
                return job_frame.objects
        return []

    @property
    def _opinion_frames(self) -> list[JobFrame]:
        return [job_frame for job_frame in self.job_frames if not job_frame.frame.corrects]

    @property
    def _follow_up_frames(self) -> list[JobFrame]:
        return [job_frame for job_frame in self.job_frames if job_frame.frame.corrects]

    def _revision(self, seconds: Mapping[str, float]) -> str:
        answers = [
            (job_frame.id, seconds.get(job_frame.id), _fingerprint(job_frame.shapes))
            for job_frame in self.job_frames
            if job_frame.is_answer
        ]
        skips = [job_frame.id for job_frame in self.job_frames if job_frame.is_skipped]
        return hashlib.sha256(repr((answers, skips)).encode()).hexdigest()[:16]

    def _saved_answers(self) -> list[SavedAnswer[SavedShape]]:
        return [_saved_answer(job_frame) for job_frame in self._opinion_frames if job_frame.is_answer]

    def _corrections(self) -> list[Correction[SavedShape]]:
        corrections = []
        for job_frame in self._follow_up_frames:
            if not job_frame.is_answer:
                continue
            record = self.follow_up_records.get(job_frame.id) or self._inferred_record(job_frame)
            follow_up = record.follow_up
            corrections.append(
                Correction(
                    [_saved_answer(job_frame)],
                    follow_up.corrects,
                    record.author,
                    follow_up.doubts,
                    record.given,
                    review=follow_up.review,
                )
            )
        return corrections

    def _inferred_record(self, job_frame: JobFrame) -> FollowUpRecord:
        """Rebuild the record of another store's follow-up, which opened with the answer and says what it doubts."""
        follow_up = self._follow_up(job_frame)
        originals = [shape for other in self.job_frames if other.id == follow_up.corrects for shape in other.objects]
        copies = [shape for shape in job_frame.objects if shape.is_copy]
        doubts = tuple(
            Doubt(copy.key, copy.label, copy.confidence or 0, copy.tool, POLYGON.name)
            for copy in copies
            if copy.note and copy.note.doubtful
        )
        given_keys = [shape.key for shape in [*originals, *copies]]
        return FollowUpRecord(replace(follow_up, doubts=doubts), dict.fromkeys(given_keys))

    def _with_answers(self, job_frame: JobFrame, seconds: Mapping[str, float]) -> FollowUp:
        follow_up = self._follow_up(job_frame)
        reviewed = follow_up.review.objects if follow_up.review else None
        answers = tuple(replace(answer, reviewed=reviewed) for answer in _answers_and_skips([job_frame], seconds))
        return replace(follow_up, id=job_frame.id, answers=answers)

    def _follow_up(self, job_frame: JobFrame) -> FollowUp:
        """Return the follow-up that the job frame shows. One that another store made has no known doubts."""
        if job_frame.id in self.follow_up_records:
            return self.follow_up_records[job_frame.id].follow_up
        return FollowUp(job_frame.frame.corrects or "", ())

    def _in_hand(self, jobs_in_hand: Collection[CvatJob]) -> InHand:
        """Return what people may be drawing on this image right now."""
        default_tool = TOOLS.quickest.name
        held = [job_frame for job_frame in self.job_frames if job_frame.is_waiting and job_frame.job in jobs_in_hand]
        opinions = [job_frame for job_frame in held if not job_frame.frame.corrects]
        if opinions:
            return InHand(opinions[0].tool or default_tool, len(opinions))
        for job_frame in held:
            if job_frame.id in self.follow_up_records:
                return InHand(job_frame.tool or default_tool, 0, self._follow_up(job_frame))
        return InHand(default_tool, 0)


def image_histories(
    job_frames: Sequence[JobFrame], follow_up_records: Mapping[str, FollowUpRecord]
) -> dict[str, ImageHistory]:
    """Group the job frames by image. An image whose frame the team has deleted is left out."""
    by_image: dict[str, list[JobFrame]] = defaultdict(list)
    for job_frame in job_frames:
        by_image[job_frame.frame.image].append(job_frame)
    sources = [frame for frame in map(_source_frame, by_image.values()) if frame is not None]
    uses_of_name = Counter(frame.name for frame in sources)
    histories = {}
    for frame in sources:
        name = frame.name if uses_of_name[frame.name] == 1 else f"{frame.image}/{frame.name}"
        histories[frame.image] = ImageHistory(frame, name, by_image[frame.image], follow_up_records)
    return histories


def as_answer(job_frame: JobFrame, seconds: float | None) -> Answer:
    """Return the work on a job frame as the core's answer. What a follow-up opened with took no tool."""
    if job_frame.is_skipped:
        return Answer(job_frame.job.author, (), seconds or 0, skipped=True, id=job_frame.id)
    own = [shape for shape in job_frame.objects if not shape.is_copy]
    drawn = [shape for shape in own if not shape.is_proposal]
    tools = tuple(shape.tool for shape in drawn)
    confidences = tuple(shape.confidence for shape in drawn)
    kept = len(own) - len(drawn)
    removed = max(kept, *(shape.note.among or 0 for shape in own if shape.note), 0) - kept
    return Answer(
        job_frame.job.author,
        tools,
        seconds,
        False,
        confidences,
        job_frame.id,
        kept=kept,
        removed=removed,
        is_truth=job_frame.is_truth,
    )


def prompts_to_outline(job_frame: JobFrame, mask_earlier_boxes: bool) -> list[SavedShape]:
    """Return the bare prompts that are to get masks, which those in ground truth never do.

    In the team's own jobs, a rectangle gets one only if it is marked rough, or with `mask_earlier_boxes`.
    """
    if job_frame.is_dropped or job_frame.job.is_for_truth:
        return []
    prompts = [shape for shape in job_frame.objects if shape.is_prompt]
    if job_frame.frame.wave or mask_earlier_boxes:
        return prompts
    return [prompt for prompt in prompts if prompt.is_rough]


def _as_offer(prelabels: Sequence[SavedShape]) -> Offer | None:
    if not prelabels:
        return None
    chances = tuple(shape.score or 0 for shape in prelabels)
    classes, confidences = tuple(shape.label for shape in prelabels), tuple(shape.confidence for shape in prelabels)
    return Offer(chances, sum(chances), "file", classes, confidences)


def _source_frame(job_frames: Sequence[JobFrame]) -> Frame | None:
    """Choose the frame from which to read an image: the team's own or, if its task is gone, an answered copy."""
    candidates = [job_frame for job_frame in job_frames if not job_frame.frame.wave]
    if not candidates:
        candidates = [job_frame for job_frame in job_frames if job_frame.is_answer]
    return next((job_frame.frame for job_frame in candidates if not job_frame.is_dropped), None)


def _answers_and_skips(job_frames: Iterable[JobFrame], seconds: Mapping[str, float]) -> tuple[Answer, ...]:
    return tuple(
        as_answer(job_frame, seconds.get(job_frame.id))
        for job_frame in job_frames
        if job_frame.is_answer or job_frame.is_skipped
    )


def _saved_answer(job_frame: JobFrame) -> SavedAnswer[SavedShape]:
    """Return the job frame for the rule on final answers.

    CVAT keeps one time for a whole job, so an edit of any of its frames makes all of them later.
    """
    saved_at = datetime.fromisoformat(job_frame.job.updated).timestamp()
    warnings = objects.warnings(job_frame.objects, job_frame.shapes)
    return SavedAnswer(
        job_frame.id, job_frame.job.author, saved_at, job_frame.objects, job_frame.is_truth, warnings=warnings
    )


def _fingerprint(shapes: Sequence[SavedShape]) -> str:
    """Return a text that changes when any of the shapes does. It is empty if there are none."""
    return " ".join(f"{shape.id}:{shape.checksum}:{shape.label}:{shape.saved.get('group')}" for shape in shapes)
