"""A task, the answers and follow-ups that it has had, and its place in a plan."""

from collections import Counter
from dataclasses import dataclass, field

from suffice.domain.forecasts import Forecast
from suffice.domain.proposals import Offer
from suffice.domain.reviews import Review
from suffice.imaging.shapes import Box
from suffice.schemas import stored
from suffice.tools import CHECK, CLICKS, Tool


@stored(
    "annotator",
    "tools",
    "seconds",
    "skipped",
    "confidences",
    "id",
    "is_postponed",
    "kept",
    "removed",
    "clicks",
    "reviewed",
    "is_truth",
)
@dataclass(frozen=True)
class Answer:
    """One person's work on one task."""

    annotator: str
    tools: tuple[Tool, ...]  # one for each object drawn, and in a follow-up for each that was to be checked
    seconds: float | None  # None where the server kept no time
    skipped: bool = False
    confidences: tuple[float | None, ...] = ()  # beside `tools`; before any clicks; None where no engine made the mask
    id: str = ""
    is_postponed: bool = False  # a skip, after which the same person gets the task again
    kept: int = 0  # the proposed objects that were checked and kept, which took no drawing
    removed: int = 0  # the proposed objects that were deleted
    clicks: int = 0  # that corrected its masks
    reviewed: int | None = None  # the objects that it went over, if it is a review
    is_truth: bool = False  # whether it is marked as ground truth

    @property
    def uses(self) -> Counter[Tool]:
        """Count its uses of each tool. Removing a proposal takes as long again as checking it."""
        return Counter(self.tools) + Counter({CHECK.name: self.kept + 2 * self.removed, CLICKS.name: self.clicks})

    @property
    def objects(self) -> int:
        return len(self.tools) + self.kept


@stored("region", "label", "confidence", "drawn_with", "tool")
@dataclass(frozen=True)
class Doubt:
    """A mask that is to be checked, corrected by clicks, or drawn again."""

    region: str
    label: str | None
    confidence: float
    drawn_with: Tool
    tool: Tool  # that is advised for it


@stored("corrects", "doubts", "id", "answers", "review")
@dataclass(frozen=True)
class FollowUp:
    """A correction of one answer's doubtful masks, or a review of it all. It shows that answer, so it is no opinion."""

    corrects: str  # the answer's id
    doubts: tuple[Doubt, ...]
    id: str = field(default="", compare=False)  # empty until the server has it
    answers: tuple[Answer, ...] = field(default=(), compare=False)  # whose tools are those of the new masks
    review: Review | None = None  # in place of `doubts`

    @property
    def tool(self) -> Tool:
        """Return the tool that it asks for first."""
        return self.doubts[0].tool if self.doubts else CHECK.name

    @property
    def is_done(self) -> bool:
        """Tell whether it has been answered, and if it is a review, by someone whose review counts."""
        return any(self.admits(answer.annotator) for answer in self.answers if not answer.skipped)

    def admits(self, person: str) -> bool:
        return self.review is None or self.review.admits(person)


@dataclass(frozen=True)
class InHand:
    """What people may be drawing right now: so many answers, or else a follow-up."""

    tool: Tool
    answers: int
    follow_up: FollowUp | None = None


@dataclass(frozen=True)
class Task:
    """One image that is to be annotated, with the work that has been done on it."""

    id: str
    name: str  # for people; unique in its source
    image: str  # where the source keeps it
    answers: tuple[Answer, ...] = ()
    boxes_in_shares: tuple[Box, ...] = ()  # that still lack a good mask, from 0 to 1
    prelabels: tuple[float, ...] | None = None  # if it was pre-labeled, the confidence of each mask
    prelabel_regions: frozenset[str] = frozenset()  # the ids of those masks
    follow_ups: tuple[FollowUp, ...] = ()  # oldest first
    revision: str = ""  # changes with any of its answers, or of its follow-ups'
    in_hand: InHand | None = None  # None where the server cannot tell
    begun: int = 0  # people who have saved or postponed work on it, and not submitted that
    begun_follow_ups: tuple[FollowUp, ...] = ()
    lacking: str = ""  # stands for the masks that `append_masks` would write; empty if there are none
    files: tuple[str, ...] = field(default=(), compare=False)  # as in an `AnnotatedTask`
    predicted: tuple[float | None, ...] | None = None  # the score of each object, if the team's model has predicted any
    offer: Offer | None = None  # what it opens with. In an `Assignment`, None unless it is to be shown
    hides_predictions: bool = False  # whether the team's predicted objects give way to better ones, or to none

    @property
    def work(self) -> list[Answer]:
        """Return every answer that took the team's time, those to follow-ups too. Ground truth is none of them."""
        return [answer for answer in self.all_answers if not answer.is_truth]

    @property
    def truths(self) -> list[Answer]:
        return [answer for answer in self.all_answers if answer.is_truth]

    @property
    def all_answers(self) -> list[Answer]:
        return [*self.answers, *(answer for follow_up in self.follow_ups for answer in follow_up.answers)]

    @property
    def answered(self) -> int:
        """Count the different people who have answered. A correction stands in for an answer that was deleted."""
        if not (self.answers or self.follow_ups):  # as for most tasks, many times in a round
            return 0
        people = {answer.annotator for answer in self.answers if not answer.skipped}
        return len(people) or int(self.is_corrected)

    @property
    def is_corrected(self) -> bool:
        return any(not answer.skipped for follow_up in self.follow_ups for answer in follow_up.answers)


@dataclass(frozen=True)
class Assignment:
    """A task's place in a plan. A task that wants no more `annotators` than have answered is not served."""

    task: Task
    forecast: Forecast | None  # None when the image cannot be read
    rank: int  # from 1
    tool: Tool
    annotators: int
    seconds: float  # spent and planned, over all annotators
    settled: bool = False  # pre-labeled, with no doubtful mask
    follow_up: FollowUp | None = None  # served at this rank; any other follow-up of the task is withheld
    may_grow: bool = False  # more annotators are foreseen, so even the first is shown no proposal

    @property
    def is_open(self) -> bool:
        return self.annotators > self.task.answered

    @property
    def is_for_one_person(self) -> bool:
        """Tell whether it waits for a first answer and for no other, so that it may open with proposals."""
        return self.annotators == 1 and not self.may_grow and not self.task.answered
