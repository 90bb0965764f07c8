"""The wording of the advice that annotators read, on every server.

A queue compares these sentences with those that it wrote earlier, so a change here rewrites every connected project's.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from suffice.domain.forecasts import Forecast
from suffice.domain.reviews import Review, Suspicion
from suffice.domain.tasks import Assignment, Doubt, Task
from suffice.imaging.shapes import Box
from suffice.settings import Settings
from suffice.tools import CHECK, CLICKS, TOOLS, Shape, Tool, ToolSpec

UNREADABLE = "Suffice could not read this image."
AMBIGUOUS = "People may differ here, so draw it as you see it."
UNAMBIGUOUS = "Most people will pick the same one."
SCORES_LISTED = 5
CLICKING = "Correct {} with clicks: press K, click on what is missing, and Ctrl-Alt-click on what is too much."
REDRAWING = "Delete and redraw {}."
MAY_BE_MISSING = "An object may be missing here. If there is none, delete this"
CHECKING = "Check {}: delete what is no object, and correct the class."


@dataclass(frozen=True)
class Advice:
    """What an annotator is told about a task."""

    text: str
    tool: Tool  # the one that the text names, which for pre-labels may be stronger than the one planned


@dataclass(frozen=True)
class Adviser:
    """Words the advice for one project's editor."""

    settings: Settings
    offered: Collection[Tool] | None = None
    """The tools that the project's editor can take. None stands for all."""
    how_to_draw: Mapping[Shape, str] = field(default_factory=dict)
    """How a shape is drawn in this editor, where that is not obvious. It follows the tool's wording in brackets."""
    scores_shown: str | None = None
    """Where the editor shows the masks' scores, as in "in the list of regions". None if it shows none."""
    when_empty: str = "draw nothing"
    """What an annotator does in this editor with an image that has no object."""

    def wording(self, tool: Tool) -> str:
        """Return what a sentence calls the tool."""
        spec = TOOLS[tool]
        if spec.shape in self.how_to_draw:
            return f"{spec.wording} ({self.how_to_draw[spec.shape]})"
        return spec.wording

    def on_assignment(self, assignment: Assignment) -> Advice:
        """Return the advice for a planned task."""
        if assignment.forecast is None:
            return Advice(UNREADABLE, assignment.tool)
        return self.on_task(assignment.task, assignment.forecast, assignment.tool)

    def on_task(self, task: Task, forecast: Forecast, tool: Tool) -> Advice:
        """Return the advice on the pre-labels or proposals that nobody has checked yet, or else on the image."""
        if task.prelabels is not None and not task.answered:
            return self.on_prelabels(task.prelabels, tool)
        if task.offer and task.offer.chances:
            return self.on_proposals(len(task.offer.chances), tool)
        return self.on_image(forecast, self.drawing_tool(tool))

    def on_proposals(self, count: int, tool: Tool) -> Advice:
        """Return the advice for an image that opens with so many proposed objects."""
        drawing = self.drawing_tool(tool)
        is_quickest = drawing == self.drawing_tool(TOOLS.quickest.name)
        wording, fault = self.wording(drawing), "wrong" if is_quickest else "wrong or not close"
        if self.settings.kind == "foreground":
            return Advice(f"Check the proposed mask. If it is {fault}, delete it and use {wording}.", tool)
        proposed = "the proposed object" if count == 1 else f"the {count} proposed objects"
        return Advice(
            f"Check {proposed}: delete what is {fault}, correct the classes, "
            f"and use {wording} for each object that is missing.",
            tool,
        )

    def on_image(self, forecast: Forecast, tool: Tool) -> Advice:
        """Return the advice for an image that is drawn from nothing."""
        empty = f"If there is none, {self.when_empty}."
        if self.settings.kind == "instances":  # ambiguity is about the main object, which it may not mark
            return Advice(f"Use {self.wording(tool)} for each object. {empty}", tool)
        agreement = AMBIGUOUS if is_ambiguous(forecast, self.settings) else UNAMBIGUOUS
        return Advice(f"Use {self.wording(tool)} for the main object. {empty} {agreement}", tool)

    def on_prelabels(self, confidences: Sequence[float], tool: Tool) -> Advice:
        """Return the advice for an image that opens with masks. It names a tool that may correct them."""
        if not TOOLS[tool].may_correct or TOOLS[tool] not in self._tools():
            tool = next((spec.name for spec in self._correcting_tools()), tool)
        if not confidences:
            return Advice(f"The data set has no object here. If you see none, {self.when_empty}.", tool)
        doubtful = sorted(confidence for confidence in confidences if confidence < self.settings.low_confidence)
        if not doubtful:
            return Advice("No mask here is doubtful.", tool)
        text = f"Doubtful masks: {len(doubtful)} of {len(confidences)}"
        if self.scores_shown:
            text += f", {self._scored(doubtful)}"
        remedy = "replace it using" if TOOLS[tool].draws else "correct it with"
        return Advice(f"{text}. Where one is wrong, {remedy} {self.wording(tool)}.", tool)

    def on_follow_up(self, doubts: Sequence[Doubt], places: Mapping[str, str]) -> str:
        """Return the request to mend the doubtful masks. `places` has their `whereabouts`, by region."""
        requests: dict[str, list[str]] = {sentence: [] for sentence in (CLICKING, REDRAWING, CHECKING)}
        for doubt in doubts:
            mask = f"the {doubt.label or 'mask'} {places.get(doubt.region, 'here')}"
            if self.scores_shown:
                mask += f" ({self._scored([doubt.confidence])})"
            if TOOLS[doubt.tool].draws:
                requests[REDRAWING].append(f"{mask} with {self.wording(doubt.tool)}")
            else:
                requests[CHECKING if doubt.tool == CHECK.name else CLICKING].append(mask)
        sentences = (sentence.format("; ".join(masks)) for sentence, masks in requests.items() if masks)
        return f"A second look. {' '.join(sentences)} Leave what is right."

    def on_review(self, review: Review, objects: Mapping[str, str], names: Mapping[str, str] | None = None) -> str:
        """Return the request to review an answer. `objects` names its regions, as in "the Cup at the left".

        With `names`, which are by id, it also says who should do it, for a server that hands it to anyone.
        """
        sentences = [f"A review. {self._audience(review, names)}".strip()]
        if review.missing:
            places = ", ".join(dict.fromkeys(whereabouts(found.box, *review.size) for found in review.missing))
            added = (
                "An object that may be missing is" if len(review.missing) == 1 else "Objects that may be missing are"
            )
            sentences.append(f"{added} proposed {places}: delete what is no object.")
        doubted = [f"{objects.get(each.region, 'an object')} may be {each.label}" for each in review.suspicions]
        if doubted:
            more = f"; and {len(doubted) - SCORES_LISTED} more" if len(doubted) > SCORES_LISTED else ""
            sentences.append(f"Check the classes: {'; '.join(doubted[:SCORES_LISTED])}{more}.")
        wording = self.wording(self.drawing_tool(TOOLS.quickest.name))
        return " ".join(
            [*sentences, f"Use {wording} for each missing object, correct the classes, and leave what is right."]
        )

    def on_suspicion(self, suspicion: Suspicion) -> str:
        """Return the note that a review puts on one object."""
        return f"This may be {suspicion.label}"

    @staticmethod
    def _audience(review: Review, names: Mapping[str, str] | None) -> str:
        if names is None or not (review.reviewers or review.barred):
            return ""
        if review.reviewers:
            who = " or ".join(names.get(person, person) for person in review.reviewers if review.admits(person))
            return f"It is for {who}. Anyone else: press Skip."
        who = " or ".join(names.get(person, person) for person in review.barred)
        return f"It is not for {who}, who should press Skip."

    def on_doubt(self, doubt: Doubt) -> str:
        """Return the note that a follow-up puts on one doubtful mask."""
        if doubt.tool == CHECK.name:
            return "Doubtful. Check that it is an object of this class"
        return f"Doubtful. {'Redraw' if TOOLS[doubt.tool].draws else 'Correct'} it with {self.wording(doubt.tool)}"

    def on_low_confidence(self, confidence: float, drawn_with: str) -> str | None:
        """Return the warning for a new mask, or None if it needs none."""
        if confidence >= self.settings.low_confidence:
            return None
        text = f"Low confidence ({confidence:.2f}). Check the mask, and if it is wrong"
        if drawn_with != CLICKS.name and CLICKS in self._tools():
            text += " correct it with clicks or"
        stronger = self.stronger_than(drawn_with)
        if stronger is None:
            return f"{text} draw it again."
        return f"{text} try {self.wording(stronger)}."

    def stronger_than(self, drawn_with: str) -> Tool | None:
        """Return the next tool with which to draw a mask again, or None if the project has no stronger one."""
        if drawn_with == CLICKS.name:
            candidates = [spec for spec in self._tools() if spec.may_start]
        else:
            candidates = [spec for spec in self._correcting_tools() if spec.seconds > TOOLS[drawn_with].seconds]
        return next((spec.name for spec in candidates), None)

    def drawing_tool(self, tool: Tool) -> Tool:
        """Return the tool with which a plan for that one draws. If the editor lacks it, that is the next stronger."""
        wanted = TOOLS[tool] if TOOLS[tool].draws else TOOLS.quickest
        if wanted in self._tools():
            return wanted.name
        return next(
            (spec.name for spec in self._tools() if spec.may_start and spec.seconds > wanted.seconds), wanted.name
        )

    def _tools(self) -> list[ToolSpec]:
        return [spec for spec in TOOLS if self.offered is None or spec.name in self.offered]

    def _correcting_tools(self) -> list[ToolSpec]:
        return [spec for spec in self._tools() if spec.may_correct and spec != CHECK]

    def _scored(self, confidences: Sequence[float]) -> str:
        scores = [f"{confidence:.2f}" for confidence in confidences[:SCORES_LISTED]]
        if len(confidences) > SCORES_LISTED:
            scores.append("...")
        return f"scored {', '.join(scores)} {self.scores_shown}"


def is_ambiguous(forecast: Forecast, settings: Settings) -> bool:
    """Tell whether second opinions are worth buying. Ambiguity is about the main object, so never for instances."""
    return settings.kind == "foreground" and forecast.ambiguity >= settings.ambiguity_threshold


def whereabouts(box: Box, height: float, width: float) -> str:
    """Say in words where a box lies in an image whose size is in the same unit.

    >>> whereabouts(Box(0, 40, 20, 60), 100, 100)
    'at the left'
    """
    row = ("top", "", "bottom")[_third((box.y0 + box.y1) / 2 / height)]
    column = ("left", "", "right")[_third((box.x0 + box.x1) / 2 / width)]
    place = f"{row} {column}".strip()
    return f"at the {place or 'centre'}"


def _third(share: float) -> int:
    return min(2, max(0, int(3 * share)))
