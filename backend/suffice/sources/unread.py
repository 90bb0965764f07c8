"""What a file of labels holds and Suffice cannot read."""

import logging
from collections import defaultdict

from suffice.errors import SufficeError

log = logging.getLogger(__name__)

NAMED = 3  # places for each reason


class Unread:
    """Counts what is passed over in one source, by its reason."""

    def __init__(self) -> None:
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, place: object, reason: str) -> None:
        self._places[reason].append(str(place))

    def report(self, source: object, is_anything_read: bool) -> None:
        """Warn of each reason with its count and its first places. Refuse a source in which nothing else was."""
        for reason, places in self._places.items():
            if not is_anything_read:
                raise SufficeError(f"{source}, {places[0]}: {reason}.")
            named = ", ".join(places[:NAMED]) + (", ..." if len(places) > NAMED else "")
            log.warning("%s: %d passed over, as %s (%s).", source, len(places), reason, named)
