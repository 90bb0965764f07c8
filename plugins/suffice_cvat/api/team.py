"""The people who get jobs."""

from suffice.errors import SufficeError
from suffice.settings import Settings
from suffice_cvat import Json
from suffice_cvat.api.project import ProjectApi


def team(remote: ProjectApi, settings: Settings) -> dict[str, int]:
    """Ids by username: those whom the settings name, or else the organization's workers, or else the token's owner."""
    people = [_user(remote, name) for name in settings.team_names] or _workers(remote)
    found = {each["username"]: each["id"] for each in people or [remote.client.call("users.retrieve_self")]}
    if len(found) < settings.annotators:
        raise SufficeError(
            f"The plan is for {settings.annotators} annotators, and the team is only {', '.join(found)}. "
            f"Name them: suffice connect cvat:{remote.id} --team NAME,NAME."
        )
    return found


def _user(remote: ProjectApi, name: str) -> Json:
    for each in remote.client.each("users", username=name, **remote.scope):
        return each
    place = "in the project's organization" if remote.organization else "that this token may see"
    raise SufficeError(f"CVAT has no user {name!r} {place}. --team takes usernames.")


def _workers(remote: ProjectApi) -> list[Json]:
    if not remote.organization:
        return []
    members = remote.client.each("memberships", role="worker", sort="id", **remote.scope)
    return [each["user"] for each in members if each["is_active"]]
