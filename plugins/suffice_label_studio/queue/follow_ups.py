"""Making a follow-up task, and the prediction that it opens with."""

from collections.abc import Mapping

from suffice.domain.final_answers import SavedAnswer, corrected_answers
from suffice.domain.reviews import Review
from suffice.domain.tasks import FollowUp
from suffice.servers.advice import MAY_BE_MISSING, whereabouts
from suffice.tools import CLICKS
from suffice_label_studio import Json
from suffice_label_studio.annotations.families import Family
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.annotations.objects import Outline, SavedObject, saved_objects
from suffice_label_studio.labeling.config import PREFIX, LabelingConfig
from suffice_label_studio.results import formats, prompts, proposals
from suffice_label_studio.results.advice import AdviceArea


def new_task(family: Family, follow_up: FollowUp, config: LabelingConfig) -> Json:
    """Return the task to create. It is withheld until it has its prediction."""
    answer = _answer(family, follow_up, config)
    given = {outline.key: outline.state for outline in _outlines(answer)}
    stand_in = Link.of(family.task)  # a follow-up stands for a task that has been deleted
    number = stand_in.task if stand_in else family.task["id"]
    link = Link(number, follow_up.corrects, follow_up.doubts, dict(given), answer.author, follow_up.review)
    return {"data": family.task["data"], "meta": link.as_meta(), "overlap": 0, "is_labeled": True}


def opening(family: Family, follow_up: FollowUp, advice: AdviceArea, names: Mapping[str, str]) -> list[Json]:
    """Return what the follow-up opens with. Only the doubtful masks have a score, which the list of regions shows.

    `names` are those of the people, by their ids.
    """
    config = advice.config
    outlines = _outlines(_answer(family, follow_up, config))
    shown = [formats.relabeled(result, config.present_name) for outline in outlines for result in outline.results]
    doubts = {doubt.region: doubt for doubt in follow_up.doubts}
    results = []
    for saved in shown + _other_results(family, follow_up, config):
        result = {name: value for name, value in saved.items() if name not in ("score", "origin")}
        doubt = doubts.get(result.get("id", ""))
        if result.get("meta"):
            result["meta"] = {name: value for name, value in result["meta"].items() if name != prompts.EARLIER_CLICKS}
        if doubt and result.get("meta"):
            result["score"] = doubt.confidence
            result["meta"] = result["meta"] | {"text": [advice.adviser.on_doubt(doubt)]}
            if doubt.tool == CLICKS.name:
                result["meta"][prompts.EARLIER_CLICKS] = prompts.clicks(result)
        results.append(result)
    if follow_up.review:
        return _as_review(results, outlines, follow_up.review, advice, names)
    return advice.on_follow_up(follow_up.doubts, results) + results


def _as_review(
    results: list[Json], outlines: list[Outline], review: Review, advice: AdviceArea, names: Mapping[str, str]
) -> list[Json]:
    """Return the results with a note on each object whose class is doubted, and the objects that may be missing."""
    notes = {suspicion.region: advice.adviser.on_suspicion(suspicion) for suspicion in review.suspicions}
    for result in results:
        if note := notes.get(result.get("id", "")):
            result["meta"] = (result.get("meta") or {}) | {"text": [note]}
    places = {outline.key: outline for outline in outlines if outline.key in notes and outline.places}
    objects = {key: f"the {each.label} {whereabouts(each.places[0], 100, 100)}" for key, each in places.items()}
    present = {outline.key for outline in outlines}  # someone whose review did not count may have kept one
    missing = [
        result | {"meta": result["meta"] | {"text": [MAY_BE_MISSING]}}
        for result in proposals.as_results(review.proposals, advice.config, advice.settings)
        if result["id"] not in present
    ]
    text = advice.adviser.on_review(review, objects, names)
    return advice.message(text, proposed=len(review.missing)) + results + missing


def _answer(family: Family, follow_up: FollowUp, config: LabelingConfig) -> SavedAnswer[SavedObject]:
    """Return the answer to correct as it stands now, or an empty one if it has just been deleted."""
    for answer in corrected_answers(family.answers(config), family.corrections(config)):
        if answer.id == follow_up.corrects:
            return answer
    return SavedAnswer(follow_up.corrects, "", 0, [])


def _outlines(answer: SavedAnswer[SavedObject]) -> list[Outline]:
    return [saved for saved in answer.objects if isinstance(saved, Outline)]


def _other_results(family: Family, follow_up: FollowUp, config: LabelingConfig) -> list[Json]:
    """Return what the annotation holds besides its objects, their prompts and our advice, such as choices."""
    by_id = {str(annotation["id"]): annotation["result"] for annotation in family.annotations}
    results = by_id.get(follow_up.corrects) or []
    object_ids = {saved.key for saved in saved_objects(results, config)}
    object_ids |= set(filter(None, map(prompts.prompt_id, results)))
    our_tags = [
        tag.get("name") for tag in (config.advice, config.notice, config.contour, config.clicks) if tag is not None
    ]
    our_tags.append(f"{PREFIX}box")
    return [
        result for result in results if result.get("id") not in object_ids and result.get("from_name") not in our_tags
    ]
