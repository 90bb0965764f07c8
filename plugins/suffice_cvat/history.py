"""All that has happened to one image, in the team's jobs and in the waves, as the core sees it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from suffice.archives import Annotated, Submission
from suffice.projects import Answer, FollowUp, InHand, Task
from suffice_cvat import objects
from suffice_cvat.records import Link
from suffice_cvat.shapes import Shape
from suffice_cvat.sheets import Frame, Job, Sheet


@dataclass(frozen=True)
class History:
    frame: Frame  # from which the image is read
    name: str  # unique in the project
    sheets: Sequence[Sheet]  # oldest first
    links: Mapping[str, Link]

    def task(self, seconds: Mapping[str, float], current: Collection[Job]) -> Task:
        """`seconds` are by sheet."""

        def answers(sheets: Sequence[Sheet]) -> tuple[Answer, ...]:
            return tuple(answer(each, seconds.get(each.id)) for each in sheets if each.is_answer or each.is_skipped)

        follow_ups = (
            replace(self._follow_up(each), id=each.id, answers=answers([each]))
            for each in self.sheets
            if each.frame.corrects and (each.id in self.links or each.is_answer)
        )
        done = [(each.id, seconds.get(each.id), _summary(each.shapes)) for each in self.sheets if each.is_answer]
        skips = [each.id for each in self.sheets if each.is_skipped]
        drafts = [shape for each in self.sheets if not each.is_answer for shape in to_outline(each)]
        return Task(
            self.frame.image,
            self.name,
            f"tasks/{self.frame.task}/frames/{self.frame.number}",
            answers([each for each in self.sheets if not each.frame.corrects]),
            follow_ups=tuple(follow_ups),
            revision=hashlib.sha256(repr((done, skips)).encode()).hexdigest()[:16],
            in_hand=self._in_hand(current),
            drafts=_summary(drafts),
        )

    def annotated(self, read: Callable[[Frame], bytes]) -> Annotated | None:
        if not self._opinions:
            return None
        files = tuple(dict.fromkeys([self.name, self.frame.name]))
        return Annotated(self.frame.image, files, self.frame.size, partial(read, self.frame), self.submissions)

    def submissions(self, height: int, width: int) -> list[Submission]:
        """Each person's latest; but ground truth is never superseded."""
        found = []
        for sheet in {(each.job.author, each.is_truth): each for each in self._opinions}.values():
            drawn = self.corrected(sheet.id)
            regions, bare = objects.regions(drawn, sheet.id, height, width), [each for each in drawn if each.is_prompt]
            found.append(Submission(regions, bare, sheet.is_truth, annotator=sheet.job.author))
        return found

    def corrected(self, answer: str) -> list[Shape]:
        """The objects of the sheet with that id, as its follow-ups have left them."""
        drawn = next((each.objects for each in self.sheets if each.id == answer), [])
        for each in (each for each in self.sheets if each.frame.corrects == answer and each.is_answer):
            drawn = objects.merged(drawn, each.objects, link.given if (link := self.links.get(each.id)) else None)
        return drawn

    @property
    def _opinions(self) -> list[Sheet]:
        return [each for each in self.sheets if each.is_answer and not each.frame.corrects]

    def _follow_up(self, sheet: Sheet) -> FollowUp:
        """Another store's has no known doubts."""
        return self.links[sheet.id].follow_up if sheet.id in self.links else FollowUp(sheet.frame.corrects or "", ())

    def _in_hand(self, current: Collection[Job]) -> InHand:
        held = [each for each in self.sheets if each.is_waiting and each.job in current]
        if opinions := [each for each in held if not each.frame.corrects]:
            return InHand(opinions[0].tool or "box", len(opinions))
        known = (InHand(each.tool or "box", 0, self._follow_up(each)) for each in held if each.id in self.links)
        return next(known, InHand("box", 0))


def histories(sheets: Sequence[Sheet], links: Mapping[str, Link]) -> dict[str, History]:
    """By image. A frame that the team has deleted is left out. Answers outlast the task that their image came from."""
    by_image: dict[str, list[Sheet]] = defaultdict(list)
    for each in sheets:
        by_image[each.frame.image].append(each)
    sources = {}
    for image, found in by_image.items():
        usable = [each for each in found if not each.frame.wave] or [each for each in found if each.is_answer]
        if frames := [each.frame for each in usable if not each.frame.is_deleted]:
            sources[image] = frames[0]
    uses = Counter(frame.name for frame in sources.values())
    names = {image: f.name if uses[f.name] == 1 else f"{image}/{f.name}" for image, f in sources.items()}
    return {image: History(frame, names[image], by_image[image], links) for image, frame in sources.items()}


def answer(sheet: Sheet, seconds: float | None) -> Answer:
    """What a follow-up opened with took no tool."""
    drawn = [each for each in sheet.objects if not (each.note and each.note.copy_of) and not sheet.is_skipped]
    tools, confidences = tuple(each.tool for each in drawn), tuple(each.confidence for each in drawn)
    return Answer(sheet.job.author, tools, 0 if sheet.is_skipped else seconds, sheet.is_skipped, confidences, sheet.id)


def to_outline(sheet: Sheet) -> list[Shape]:
    """Bare prompts. In the team's own jobs, a rectangle is one only if it is marked rough."""
    wanted = (each for each in sheet.objects if each.is_prompt and (sheet.frame.wave or each.is_rough))
    return [] if sheet.frame.is_deleted else list(wanted)


def _summary(shapes: Sequence[Shape]) -> str:
    return " ".join(f"{each.id}:{each.check}:{each.label}:{each.saved.get('group')}" for each in shapes)
