"""What an export has measured of its data set and of the people who made it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from suffice.domain.prices import Prices
from suffice.export.reading import ArchiveReader
from suffice.measure.draws import Draws
from suffice.measure.figures import Quality
from suffice.measure.people import Profile, profiles


@dataclass(frozen=True)
class Assessment:
    quality: Quality
    people: list[Profile]
    people_left_out: list[str]

    @classmethod
    def of(cls, reader: ArchiveReader, names: Mapping[str, str]) -> "Assessment":
        """Sum up what the reader has read. A person who has none of those `names` goes by their id."""
        evidence, settings = reader.evidence, reader.settings
        draws = Draws(evidence)
        prices = replace(Prices.assumed(settings), objects=evidence.places.total() / max(1, evidence.tasks["all"]))
        left_out = sorted(names.get(person, person) for person in reader.left_out)
        return cls(Quality.of(draws, settings.kind, prices), profiles(draws, names), left_out)
