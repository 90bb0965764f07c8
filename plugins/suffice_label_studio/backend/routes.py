"""Label Studio's ML backend protocol. Only /predict waits for a model."""

from functools import partial
from typing import Annotated

from flask import Blueprint, request
from pydantic import BaseModel, ConfigDict, Field

from suffice.runtime.priority import Backlog
from suffice.workspace import Workspace
from suffice_label_studio import Json
from suffice_label_studio.api import classes
from suffice_label_studio.api.client import Client
from suffice_label_studio.api.remote import RemoteProject, key_of, project_key
from suffice_label_studio.backend.predictor import Predictor
from suffice_label_studio.results import prompts

WAITING_CHORES = 32


class TaskBody(BaseModel):
    """A task as the server sends it. Fields that are not named here are kept."""

    model_config = ConfigDict(extra="allow")

    id: int = 0
    data: Json
    overlap: int | None = None
    annotations: Annotated[list[Json], Field(fail_fast=True)] = []
    predictions: Annotated[list[Json], Field(fail_fast=True)] = []
    drafts: Annotated[list[Json], Field(fail_fast=True)] | None = None


class Parameters(BaseModel):
    """The part of a request to /predict whose `context` holds an annotator's prompt."""

    context: Json | None = None


class PredictBody(BaseModel):
    """The request to /predict."""

    project: str | int | None = None
    label_config: str
    tasks: Annotated[list[TaskBody], Field(fail_fast=True)]
    params: Parameters | None = None


class ProjectBody(BaseModel):
    """A project as the webhook's events have it."""

    id: int
    created_at: str
    label_config: str


class NewTasksBody(BaseModel):
    """The webhook's event for tasks that have been added."""

    project: ProjectBody
    tasks: Annotated[list[TaskBody], Field(fail_fast=True)]


class AnnotationBody(BaseModel):
    """An annotation, as the webhook sends it."""

    model_config = ConfigDict(extra="allow")

    result: list[Json] | None = None


class AnswerBody(BaseModel):
    """The webhook's event for an annotation that has been submitted."""

    project: ProjectBody
    task: TaskBody
    annotation: AnnotationBody | None = None


def _named_project() -> str:
    """Return the key of the request's project. If it names none, the key is one that has the backend's own settings."""
    body = request.get_json(silent=True)
    return project_key(str(body.get("project") if isinstance(body, dict) else None))


def create_blueprint(workspace: Workspace, client: Client) -> Blueprint:
    """Return the routes that Label Studio calls."""
    blueprint = Blueprint("label_studio", __name__)
    predictor = Predictor(workspace, client)
    chores = Backlog(WAITING_CHORES)

    def follow_classes(project: int) -> None:
        classes.follow(RemoteProject(client, workspace.store, project))

    def append_masks_later(answer: AnswerBody) -> None:
        if client.url and answer.annotation and prompts.stand_ins(answer.annotation.result or []):
            project = key_of(answer.project.model_dump()), answer.project.label_config
            work = partial(predictor.append_masks, *project, answer.task.model_dump(), answer.annotation.model_dump())
            chores.add(work, f"The masks of task {answer.task.id} wait for the next round.")

    @blueprint.post("/setup")
    def setup() -> Json:
        """Report the project's model version, and prepare the images at the head of its queue.

        The address and token in the request are not used, since anyone could send them.
        """
        body = request.get_json(silent=True)
        if isinstance(body, dict) and isinstance(body.get("schema"), str):  # someone has opened the project
            predictor.look_ahead(_named_project(), body["schema"], current=None)
        return {"model_version": predictor.model_version(_named_project())}

    @blueprint.get("/versions")
    def versions() -> Json:
        return {"versions": [predictor.model_version(_named_project())]}

    @blueprint.post("/predict")
    def predict() -> Json:
        body = PredictBody.model_validate_json(request.get_data())
        tasks = [task.model_dump() for task in body.tasks]
        prompt = body.params.context if body.params else None
        replies, errors = predictor.predict(project_key(str(body.project)), body.label_config, tasks, prompt)
        return {"results": replies, "errors": errors}

    @blueprint.post("/webhook")
    def webhook() -> Json:
        """Hand an event's work on without doing it, since an annotator's Submit waits for this."""
        event = request.get_json()
        action = event.get("action") if isinstance(event, dict) else None
        if str(action).startswith(("ANNOTATION", "TASKS")) and "project" in event:
            workspace.wake(key_of(ProjectBody.model_validate(event["project"]).model_dump()))
        if action in ("ANNOTATION_CREATED", "ANNOTATION_UPDATED") and {"task", "annotation"} <= event.keys():
            append_masks_later(AnswerBody.model_validate(event))
        if action == "ANNOTATION_CREATED" and "task" in event:
            answer = AnswerBody.model_validate(event)
            predictor.look_ahead(key_of(answer.project.model_dump()), answer.project.label_config, answer.task.id)
        elif action == "PROJECT_UPDATED" and "project" in event and client.url:
            number = ProjectBody.model_validate(event["project"]).id
            chores.add(partial(follow_classes, number), f"The classes of project {number} were not followed.")
        elif action == "TASKS_CREATED" and "tasks" in event:
            body = NewTasksBody.model_validate(event)
            tasks = [task.model_dump() for task in body.tasks]
            predictor.forecast_later(key_of(body.project.model_dump()), body.project.label_config, tasks)
        return {"status": "ok"}

    return blueprint
