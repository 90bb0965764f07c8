"""The people who get jobs."""

from suffice.errors import SufficeError
from suffice.settings import Settings
from suffice_cvat import Json
from suffice_cvat.api.access import Access
from suffice_cvat.api.project import ProjectApi


def team_ids(api: ProjectApi, settings: Settings) -> dict[str, int]:
    """Return the team's user ids, by username.

    The team is those whom the settings name, or else the organization's workers, or else the token's owner.
    """
    users = [_user_named(api, name) for name in settings.team_names]
    if not users:
        users = workers(api) or [api.client.call("users.retrieve_self")]
    ids = {user["username"]: user["id"] for user in users}
    if len(ids) < settings.annotators:
        raise SufficeError(
            f"The plan is for {settings.annotators} annotators, and the team is only {', '.join(ids)}. "
            f"Name them: suffice connect cvat:{api.id} --team NAME,NAME."
        )
    return ids


def _user_named(api: ProjectApi, name: str) -> Json:
    users = api.client.list_all("users", username=name, **api.in_organization)
    if users:
        return users[0]
    if not (api.organization or Access.of(api).is_admin):
        raise SufficeError(
            f"Outside an organization only an administrator can look up {name!r}. Move the project into one, and "
            "use the token of its owner or of a maintainer."
        )
    place = " in the project's organization" if api.organization else ""
    raise SufficeError(f"CVAT has no user {name!r}{place}. --team takes usernames.")


def workers(api: ProjectApi) -> list[Json]:
    """Return the users who are workers in the project's organization."""
    if not api.organization:
        return []
    members = api.client.list_all("memberships", role="worker", sort="id", **api.in_organization)
    return [member["user"] for member in members if member["is_active"]]
