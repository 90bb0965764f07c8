"""A team's side of CVAT, through the real SDK: its projects, and what the editor saves."""

import logging
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cvat_sdk
from cvat_sdk import models
from cvat_sdk.core.helpers import get_paginated_collection
from cvat_sdk.core.proxies.annotations import AnnotationUpdateAction
from cvat_sdk.masks import decode_mask
from werkzeug.serving import make_server

from tests.contract import SIZES
from tests.cvat.stand_in import ROLES, StandIn

LABELS = [{"name": "Plant"}, {"name": "Cup"}]
FLOWER_BOX = [160, 75, 454, 380]
FLOWER_RING = [160, 213, 192, 102, 307, 68, 422, 111, 461, 222, 416, 342, 307, 389, 198, 337]
SKY = [19, 13, 128, 85]  # in rocket.jpg, where a box finds nothing to be sure of


class Server:
    def __init__(self, url, token, state=None, organization=None):
        self.url, self.token, self.state = url, token, state
        self.client = cvat_sdk.make_client(url, access_token=token)
        self.client.organization_slug = organization
        self.client.config.status_check_period = 0.01 if state else 1


@contextmanager
def stand_in(version="2.80.0", user="admin"):
    """A member's projects are made in the organization."""
    state = StandIn(version)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    listening = make_server("127.0.0.1", 0, state.app, threaded=True)
    threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield Server(f"http://127.0.0.1:{listening.port}", state.token_for(user), state, ROLES[user] and "team")
    finally:
        listening.shutdown()
    assert not state.faults, state.faults[0]


def corners(box):
    left, top, right, bottom = box
    return [left, top, right, top, right, bottom, left, bottom]


def is_the_flower(mask):
    return mask.shape == (427, 640) and mask[230, 310] and not mask[90, 170] and 0.16 < mask.mean() < 0.24


class Project:
    def __init__(self, server, files, labels=LABELS, existing=None, **task):
        self.server, self.client, projects = server, server.client, server.client.projects
        self.remote = projects.retrieve(existing) if existing else projects.create({"name": "Photos", "labels": labels})
        self.id, self.address = self.remote.id, f"cvat:{self.remote.id}"
        self.source = self.add(files, **task) if files else None

    def add(self, files, **task):
        return self.client.tasks.create_from_data({"name": "Upload", "project_id": self.id, **task}, files)

    def labels(self):
        return {label.name: label for label in self.remote.get_labels()}

    def waves(self):
        return sorted((wave for wave in self.remote.get_tasks() if wave.subset == "suffice"), key=lambda t: t.id)

    def jobs(self, task=None):
        tasks = [task] if task else self.waves()
        return sorted((Job(self, job, parent) for parent in tasks for job in parent.get_jobs()), key=lambda job: job.id)

    def waiting(self, person=None):
        """Return the jobs in that person's list, or in anyone's."""
        return [j for j in self.jobs() if j.person and person in (None, j.person) and j.remote.state != "completed"]

    def asked(self, person=None):
        return [frame for job in self.waiting(person) for frame in job.frames() if frame.is_asked]


class Job:
    def __init__(self, project, remote, task):
        self.project, self.remote, self.task, self.id = project, remote, task, remote.id
        self.person = remote.assignee and remote.assignee.username

    def frames(self):
        saved, files = self.remote.get_annotations(), self.task.get_frames_info()
        names = {a.id: a.name for label in self.project.labels().values() for a in label.attributes}
        found = []
        for number in range(self.remote.start_frame, self.remote.stop_frame + 1):
            tags, shapes = (
                [drawn.to_dict() for drawn in kind if drawn.frame == number] for kind in (saved.tags, saved.shapes)
            )
            for drawn in tags + shapes:
                drawn["values"] = {names[a["spec_id"]]: a["value"] for a in drawn["attributes"]}
            found.append(JobFrame(self, number, files[number].name, tags, shapes))
        return found

    def save(self, action, shapes=(), tags=()):
        shapes, tags = (
            [{k: v for k, v in drawn.items() if k != "values"} for drawn in kind] for kind in (shapes, tags)
        )
        data = models.PatchedLabeledDataRequest(shapes=shapes, tags=tags)
        self.remote.update_annotations(data, action=AnnotationUpdateAction(action))
        if self.remote.state == "new":
            self.remote.update({"state": "in progress"})

    def complete(self, seconds=None):
        self.remote.update({"state": "completed"})
        if seconds and self.project.server.state:
            self.record_time(seconds)

    def record_time(self, seconds):
        self.project.server.state.events.append((self.project.id, self.id, self.person, seconds))

    def captions(self):
        """The words that the editor shows on each frame."""
        api, of_job = self.project.client.api_client, {"job_id": self.id, "return_json": True}
        comments = get_paginated_collection(api.comments_api.list_endpoint, **of_job)
        messages = {comment["issue"]: comment["message"] for comment in comments}
        issues = get_paginated_collection(api.issues_api.list_endpoint, **of_job)
        return sorted((issue["frame"], messages[issue["id"]]) for issue in issues)


@dataclass
class JobFrame:
    job: Job
    number: int
    file: str
    tags: list
    shapes: list

    @property
    def name(self):
        """Return the name of the team's own file, without its suffix."""
        return re.sub(r"^suffice-.*?_", "", Path(self.file).stem)

    @property
    def advice(self):
        (tag,) = self.tags
        return tag["values"]

    @property
    def is_asked(self):
        return bool(self.tags) and self.advice["tool"] != "skip"

    def draw(self, kind, points, label="Plant", rough=False, **more):
        found = self.job.project.labels()[label]
        marks = [{"spec_id": spec.id, "value": "true"} for spec in found.attributes if rough and spec.name == "rough"]
        shape = {"type": kind, "points": list(map(float, points)), "frame": self.number, "label_id": found.id}
        self.job.save("create", [shape | {"attributes": marks, **more}])

    def use(self, tool, box, label="Plant"):
        kind, points = ("rectangle", box) if tool == "box" else ("polygon", corners(box))
        self.draw(kind, points, label, rough=tool == "contour")

    def delete(self):
        self.job.remote.remove_frames_by_ids([self.number])

    def pass_on(self):
        self.job.save("delete", tags=self.tags)

    def again(self):
        return next(frame for frame in self.job.frames() if frame.number == self.number)

    def masks(self):
        width, height = SIZES[self.name.rstrip("0123456789")]
        found = (shape["points"] for shape in self.shapes if shape["type"] == "mask")
        return [decode_mask(points, image_width=width, image_height=height) for points in found]
