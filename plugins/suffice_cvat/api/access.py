"""What the token may do and see in a project."""

from dataclasses import dataclass

from suffice_cvat.api.project import ProjectApi

LEADING_ROLES = "owner", "maintainer"


@dataclass(frozen=True)
class Access:
    """The token's user, as CVAT's rules see them."""

    username: str
    is_admin: bool
    role: str | None  # in the project's organization

    @classmethod
    def of(cls, api: ProjectApi) -> "Access":
        user = api.client.call("users.retrieve_self")
        memberships = []
        if api.organization:
            memberships = api.client.list_all("memberships", user=user["username"], **api.in_organization)
        role = next((membership["role"] for membership in memberships if membership["is_active"]), None)
        return cls(user["username"], "admin" in user["groups"], role)

    @property
    def why_time_is_partial(self) -> str | None:
        """Say why an export of events would hold only this user's own, or return None if it holds the whole team's."""
        if self.is_admin or self.role in LEADING_ROLES:
            return None
        if self.role:
            return (
                f"{self.username} is a {self.role}, and sees only their own working time. "
                "Use the token of the organization's owner or of a maintainer."
            )
        return (
            f"Outside an organization, {self.username} sees only their own working time. "
            "Move the project into one, or use an administrator's token."
        )
