"""The server's release and edition, and what Suffice cannot do on them."""

import re
from dataclasses import dataclass

from suffice.errors import SufficeError
from suffice_label_studio.api.client import Client

OLDEST = 1, 13
NEWEST_TESTED = 1, 23
COMMUNITY = "Community"


@dataclass(frozen=True)
class Release:
    """What a server says that it is."""

    number: str
    edition: str

    @classmethod
    def of(cls, client: Client) -> "Release":
        """Ask the server. An old one names no edition, but lists the Enterprise package if it has that."""
        said = client.call("GET", "/api/version/")
        is_enterprise = any("enterprise" in package for package in said)
        number = said.get("label-studio-os-package", {}).get("version") or said.get("release", "of unknown release")
        return cls(number, said.get("edition") or ("Enterprise" if is_enterprise else COMMUNITY))

    def __str__(self) -> str:
        return f"Label Studio {self.edition} {self.number}"

    def require_supported(self) -> None:
        if self._minor < OLDEST:
            raise SufficeError(f"{self} is too old. Suffice needs {'.'.join(map(str, OLDEST))} or later.")

    @property
    def takes_reminder(self) -> bool:
        """Tell whether a text area heeds `whenTagName`. If not, the reminder would hold back every mask."""
        return self._minor >= (1, 21)

    @property
    def limits(self) -> list[str]:
        """Return a sentence for each thing that will not work here, or that has not been tried."""
        limits = []
        if self.edition != COMMUNITY:
            limits.append(
                f"Suffice is tested on Community alone. Where a project has several members, {self.edition} picks at "
                "random among the next few tasks, so the plan's order holds only roughly. Tasks that are assigned "
                "by hand, and its own reviews, bypass the plan."
            )
        if not self.takes_reminder:
            limits.append(
                "Before 1.21, the editor cannot hold Submit back while a box has no mask. Such a box gets its mask "
                "afterwards, and a guessed class if it had none. Annotators press R for the box in each task."
            )
        if self._minor < (1, 18):
            limits.append('Before 1.18, Suffice can read an image in cloud storage only with "Use pre-signed URLs" on.')
        if self._minor > NEWEST_TESTED:
            limits.append(
                f"Suffice is tested up to {'.'.join(map(str, NEWEST_TESTED))}. Try the editor and the order of the "
                "queue on a small project first."
            )
        return limits

    @property
    def _minor(self) -> tuple[int, ...]:
        """Return the first two parts of the number. A build that has none is taken for a recent one."""
        return tuple(map(int, re.findall(r"\d+", self.number)[:2])) or NEWEST_TESTED
