"""Making a follow-up task, and the prediction that it opens with."""

from suffice.domain.final_answers import SavedAnswer, corrected_answers
from suffice.domain.tasks import FollowUp
from suffice_label_studio import Json
from suffice_label_studio.annotations.families import Family
from suffice_label_studio.annotations.links import Link
from suffice_label_studio.annotations.objects import Outline, SavedObject, saved_objects
from suffice_label_studio.labeling.config import PREFIX, LabelingConfig
from suffice_label_studio.results import advice, formats, prompts


def new_task(family: Family, follow_up: FollowUp, config: LabelingConfig) -> Json:
    """Return the task to create. It is withheld until it has its prediction."""
    answer, stand_in = _answer(family, follow_up, config), Link.of(family.task)
    given = {each.key: each.state for each in answer.objects if isinstance(each, Outline)}
    number = stand_in.task if stand_in else family.task["id"]
    link = Link(number, follow_up.corrects, follow_up.doubts, dict(given), answer.author)
    return {"data": family.task["data"], "meta": link.as_meta(), "overlap": 0, "is_labeled": True}


def opening(family: Family, follow_up: FollowUp, config: LabelingConfig) -> list[Json]:
    """Return what the follow-up opens with. Only the doubtful masks have a score, which the list of regions shows."""
    outlines = [each for each in _answer(family, follow_up, config).objects if isinstance(each, Outline)]
    shown = [formats.relabeled(result, config.present_name) for each in outlines for result in each.results]
    doubts, results = {each.region: each for each in follow_up.doubts}, []
    for result in shown + _other_results(family, follow_up, config):
        results.append({name: value for name, value in result.items() if name not in ("score", "origin")})
        if (doubt := doubts.get(result.get("id", ""))) and "meta" in result:
            note = f"Doubtful. Redraw it with {advice.NAMES[doubt.tool]}"
            results[-1] |= {"score": doubt.confidence, "meta": result["meta"] | {"text": [note]}}
    return advice.on_follow_up(config, follow_up.doubts, results) + results


def _answer(family: Family, follow_up: FollowUp, config: LabelingConfig) -> SavedAnswer[SavedObject]:
    """Return the answer to correct as it stands now, or an empty one if it has just been deleted."""
    answers = corrected_answers(family.answers(config), family.corrections(config))
    return next((each for each in answers if each.id == follow_up.corrects), SavedAnswer(follow_up.corrects, "", 0, []))


def _other_results(family: Family, follow_up: FollowUp, config: LabelingConfig) -> list[Json]:
    """Return what the annotation holds besides its objects, their prompts and our advice, such as choices."""
    results = next((each["result"] or [] for each in family.annotations if str(each["id"]) == follow_up.corrects), [])
    spent = {each.key for each in saved_objects(results, config)} | set(filter(None, map(prompts.prompt_id, results)))
    ours = [tag.get("name") for tag in (config.advice, config.contour, config.clicks) if tag is not None]
    return [r for r in results if r.get("id") not in spent and r.get("from_name") not in (*ours, f"{PREFIX}box")]
