"""What `suffice doctor` checks of a server, a token and a project's labels. `connect` reports the same limits."""

from suffice.errors import SufficeError
from suffice.servers.checks import Caution
from suffice.tools import TOOLS
from suffice_cvat.api.access import Access
from suffice_cvat.api.project import ProjectApi
from suffice_cvat.format.labels import DRAWABLE, Labels

OLDEST = 2, 54


def release(api: ProjectApi) -> str:
    name = f"CVAT {api.client.version}"
    if not api.client.is_at_least(OLDEST):
        raise SufficeError(f"{name} is too old. Suffice needs {'.'.join(map(str, OLDEST))} or later.")
    return f"This is {name}."


def rights(api: ProjectApi) -> str:
    if api.client.call("auth.retrieve_access_tokens_self")["read_only"]:
        raise SufficeError("The token is read-only, so no work can be handed out. Make one that is not.")
    access = Access.of(api)
    if access.role == "worker" and not access.is_admin:
        raise SufficeError(
            f"{access.username} is a worker, and may not create tasks. "
            "Use the token of the organization's owner or of a maintainer."
        )
    return "The token may change the project."


def label_types(labels: Labels) -> str:
    findings = []
    if lacking := [tool for tool in TOOLS.drawing if tool not in labels.drawable_tools]:
        narrow = [label for label in labels.classes.values() if DRAWABLE[label["type"]] != DRAWABLE["any"]]
        findings.append(
            f"Plans cannot advise {' or '.join(TOOLS[tool].wording for tool in lacking)}, since the label "
            f"{narrow[0]['name']!r} is of type {narrow[0]['type']}. A label of type any takes every tool."
        )
    if boxes := [repr(label["name"]) for label in labels.listed if label["type"] == "rectangle"]:
        findings.append(f"Labels of type rectangle cannot hold a mask, and are ignored: {', '.join(boxes)}.")
    if findings:
        raise Caution(" ".join(findings))
    return "Every class can be drawn with every tool."
