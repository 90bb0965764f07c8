"""All that has happened to one image, in the team's jobs and in the waves, as the core sees it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from suffice.domain.final_answers import Correction, SavedAnswer, corrected_answers, final_answers
from suffice.domain.submissions import AnnotatedTask, Submission
from suffice.domain.tasks import Answer, Doubt, FollowUp, InHand, Task
from suffice_cvat.api.records import FollowUpRecord
from suffice_cvat.format import objects
from suffice_cvat.format.frames import CvatJob, Frame, JobFrame
from suffice_cvat.format.shapes import SavedShape


@dataclass(frozen=True)
class ImageHistory:
    frame: Frame  # from which the image is read
    name: str  # unique in the project
    sheets: Sequence[JobFrame]  # oldest first
    links: Mapping[str, FollowUpRecord]

    def task(self, seconds: Mapping[str, float], current: Collection[CvatJob], masks_earlier: bool) -> Task:
        """Return the image as the core's task. `seconds` are by sheet."""

        def answers(sheets: Sequence[JobFrame]) -> tuple[Answer, ...]:
            return tuple(answer(each, seconds.get(each.id)) for each in sheets if each.is_answer or each.is_skipped)

        follow_ups = (
            replace(self._follow_up(each), id=each.id, answers=answers([each]))
            for each in self.sheets
            if each.frame.corrects and (each.id in self.links or each.is_answer)
        )
        done = [(each.id, seconds.get(each.id), _summary(each.shapes)) for each in self.sheets if each.is_answer]
        skips = [each.id for each in self.sheets if each.is_skipped]
        return Task(
            self.frame.image,
            self.name,
            f"tasks/{self.frame.task}/frames/{self.frame.number}",
            answers([each for each in self.sheets if not each.frame.corrects]),
            follow_ups=tuple(follow_ups),
            revision=hashlib.sha256(repr((done, skips)).encode()).hexdigest()[:16],
            in_hand=self._in_hand(current),
            lacking=_summary([shape for each in self.sheets for shape in to_outline(each, masks_earlier)]),
        )

    def annotated(self, read: Callable[[Frame], bytes]) -> AnnotatedTask | None:
        if not any(each.is_answer for each in self.sheets):
            return None
        files = tuple(dict.fromkeys([self.name, self.frame.name]))
        follow_ups = {each.id: each.is_answer for each in self.sheets if each.frame.corrects}
        readers = partial(read, self.frame), self.submissions
        return AnnotatedTask(self.frame.image, files, self.frame.size, *readers, follow_ups)

    def submissions(self, height: int, width: int) -> list[Submission]:
        found = []
        for each in final_answers(self._answers, self._corrections):
            regions, bare = (
                objects.regions(each.objects, each.id, height, width),
                [s for s in each.objects if s.is_prompt],
            )
            found.append(Submission(regions, bare, each.is_ground_truth, annotator=each.author, warnings=each.warnings))
        return found

    def corrected(self, answer: str) -> SavedAnswer[SavedShape]:
        """Return the answer with that id as its follow-ups have left it, or an empty one if it is gone."""
        found = corrected_answers(self._answers, self._corrections)
        return next((each for each in found if each.id == answer), SavedAnswer(answer, "", 0, []))

    @property
    def _answers(self) -> list[SavedAnswer[SavedShape]]:
        return [_saved(each) for each in self.sheets if each.is_answer and not each.frame.corrects]

    @property
    def _corrections(self) -> list[Correction[SavedShape]]:
        found = []
        for sheet in (each for each in self.sheets if each.frame.corrects and each.is_answer):
            link = self.links.get(sheet.id) or self._inferred_link(sheet)
            found.append(
                Correction([_saved(sheet)], link.follow_up.corrects, link.author, link.follow_up.doubts, link.given)
            )
        return found

    def _inferred_link(self, sheet: JobFrame) -> FollowUpRecord:
        """Rebuild the link of another store's follow-up, which opened with the answer and says what it doubts."""
        follow_up, copies = self._follow_up(sheet), [each for each in sheet.objects if each.note and each.note.copy_of]
        given = [*(shape for each in self.sheets if each.id == follow_up.corrects for shape in each.objects), *copies]
        doubtful = (each for each in copies if each.note and each.note.doubtful)
        doubts = tuple(Doubt(each.key, each.label, each.confidence or 0, each.tool, "polygon") for each in doubtful)
        return FollowUpRecord(replace(follow_up, doubts=doubts), dict.fromkeys(each.key for each in given))

    def _follow_up(self, sheet: JobFrame) -> FollowUp:
        """Another store's has no known doubts."""
        return self.links[sheet.id].follow_up if sheet.id in self.links else FollowUp(sheet.frame.corrects or "", ())

    def _in_hand(self, current: Collection[CvatJob]) -> InHand:
        held = [each for each in self.sheets if each.is_waiting and each.job in current]
        if opinions := [each for each in held if not each.frame.corrects]:
            return InHand(opinions[0].tool or "box", len(opinions))
        known = (InHand(each.tool or "box", 0, self._follow_up(each)) for each in held if each.id in self.links)
        return next(known, InHand("box", 0))


def histories(sheets: Sequence[JobFrame], links: Mapping[str, FollowUpRecord]) -> dict[str, ImageHistory]:
    """By image. A frame that the team has deleted is left out. Answers outlast the task that their image came from."""
    by_image: dict[str, list[JobFrame]] = defaultdict(list)
    for each in sheets:
        by_image[each.frame.image].append(each)
    sources = {}
    for image, found in by_image.items():
        usable = [each for each in found if not each.frame.wave] or [each for each in found if each.is_answer]
        if frames := [each.frame for each in usable if not each.frame.is_deleted]:
            sources[image] = frames[0]
    uses = Counter(frame.name for frame in sources.values())
    names = {image: f.name if uses[f.name] == 1 else f"{image}/{f.name}" for image, f in sources.items()}
    return {image: ImageHistory(frame, names[image], by_image[image], links) for image, frame in sources.items()}


def answer(sheet: JobFrame, seconds: float | None) -> Answer:
    """What a follow-up opened with took no tool."""
    drawn = [each for each in sheet.objects if not (each.note and each.note.copy_of) and not sheet.is_skipped]
    tools, confidences = tuple(each.tool for each in drawn), tuple(each.confidence for each in drawn)
    return Answer(sheet.job.author, tools, 0 if sheet.is_skipped else seconds, sheet.is_skipped, confidences, sheet.id)


def to_outline(sheet: JobFrame, masks_earlier: bool) -> list[SavedShape]:
    """Return the bare prompts that are to get masks, which those in ground truth never do.

    In the team's own jobs, a rectangle is a prompt only if it is marked rough, or with `masks_earlier`.
    """
    if sheet.frame.is_deleted or sheet.job.is_for_truth:
        return []
    return [each for each in sheet.objects if each.is_prompt and (sheet.frame.wave or each.is_rough or masks_earlier)]


def _saved(sheet: JobFrame) -> SavedAnswer[SavedShape]:
    """CVAT keeps one time for a whole job, so an edit of any of its frames makes all of them later."""
    saved_at = datetime.fromisoformat(sheet.job.updated).timestamp()
    return SavedAnswer(sheet.id, sheet.job.author, saved_at, sheet.objects, sheet.is_truth)


def _summary(shapes: Sequence[SavedShape]) -> str:
    return " ".join(f"{each.id}:{each.check}:{each.label}:{each.saved.get('group')}" for each in shapes)
