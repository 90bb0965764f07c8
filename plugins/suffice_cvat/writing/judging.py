"""A small project in which people judge whether each image has one clear object (Gurari et al. 3.1)."""

import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from suffice.domain.submissions import JUDGES, JUDGES_QUESTION, Judgment
from suffice.errors import SufficeError
from suffice.imaging.images import Image, small_jpeg
from suffice.store import Store
from suffice_cvat import Json
from suffice_cvat.api.client import CvatClient
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.api.team import workers
from suffice_cvat.writing import captions, uploads

log = logging.getLogger(__name__)

SIDE = 640  # pixels, at most
VOTES = {"Yes: one clear object": True, "No: several, or none": False}  # by the name of a tag


def start(client: CvatClient, store: Store, title: str, images: Iterable[tuple[str, Image]]) -> int:
    """Make the project, with one replica for each judge, and return its number."""
    with tempfile.TemporaryDirectory() as folder:
        files: list[Path] = []
        for name, image in images:
            files.append(Path(folder, f"{len(files):05}_{quote(name, safe='')}.jpg"))
            files[-1].write_bytes(small_jpeg(image, SIDE))
        if not files:
            raise SufficeError("No image could be read, so there is nothing to judge.")
        spec = {"name": title, "labels": [{"name": name, "type": "tag"} for name in VOTES]}
        project = client.call("projects.create", project_write_request=spec, **_organization(client))
        api = ProjectApi(client, store, project["id"])
        uploads.create_task(api, {"name": title}, files, JUDGES)
    replicas = [job for job in api.list_all("jobs") if job.get("parent_job_id")]
    for job in replicas:
        captions.write(api, job["id"], {0: f"Tag each image. {JUDGES_QUESTION}"})
    judges = workers(api)
    for job, judge in zip(replicas, judges, strict=False):
        api.assign(job["id"], judge["id"])
    if left := [str(job["id"]) for job in replicas[len(judges) :]]:
        log.warning("Assign each of these jobs to a different person: %s.", ", ".join(left))
    return api.id


def judgments(api: ProjectApi) -> list[Judgment]:
    """Return each judge's vote on each image. Someone who has given both tags has not voted."""
    votes_by_label = {label["id"]: VOTES[label["name"]] for label in api.labels().listed if label["name"] in VOTES}
    if not votes_by_label:
        raise SufficeError(f"{api.title!r} is not a judging project. `suffice judge start` makes one.")
    votes: dict[tuple[str, str], set[bool]] = defaultdict(set)
    for job in api.list_all("jobs"):
        if not job.get("parent_job_id"):  # a merge would repeat the judges' votes
            continue
        frames = api.client.call("tasks.retrieve_data_meta", id=job["task_id"])["frames"]
        judge = (job["assignee"] or {}).get("username") or f"job {job['id']}"
        for tag in api.annotations(job["id"])["tags"]:
            if tag["label_id"] in votes_by_label:
                image = unquote(frames[tag["frame"]]["name"].removesuffix(".jpg").partition("_")[2])
                votes[image, judge].add(votes_by_label[tag["label_id"]])
    for image, judge in (key for key, given in votes.items() if len(given) > 1):
        log.warning("%s has both tags from %s, which counts as no vote.", image, judge)
    return [Judgment(image, judge, *given) for (image, judge), given in votes.items() if len(given) == 1]


def _organization(client: CvatClient) -> Json:
    """Return the arguments that name the organization in CVAT_ORG, or else the only one that the token can see."""
    if slug := os.environ.get("CVAT_ORG"):
        return {"org": slug}
    organizations = client.list_all("organizations")
    if len(organizations) > 1:
        slugs = ", ".join(organization["slug"] for organization in organizations)
        raise SufficeError(f"Set CVAT_ORG to the organization that is to have the project: {slugs}.")
    return {"org_id": organizations[0]["id"]} if organizations else {}
