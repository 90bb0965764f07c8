"""The simulated teams: three careful people, or one careful, one careless and one who confuses two classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from suffice.domain.prices import Prices
from suffice.domain.submissions import FinishedImage
from suffice.evaluate.instances.annotator import Annotator

CAREFUL, CARELESS, CONFUSED = "careful", "careless", "confused"
LESSER_MISSED = 0.4
SLIPS = 0.01


def careful_team(prices: Prices, seed: int) -> list[Annotator]:
    return [Annotator(prices, f"{CAREFUL} {number}", (seed, number), slips=SLIPS) for number in range(3)]


def poor_team(images: Sequence[FinishedImage], prices: Prices, seed: int) -> list[Annotator]:
    """The confused one takes the second commonest class for the commonest. With one class they are careful too."""
    careful, careless, confused = careful_team(prices, seed)
    commonest = [label for label, _ in Counter(label for image in images for label in image.classes).most_common(2)]
    if len(commonest) == 2:
        confused = replace(confused, name=CONFUSED, confuses=(commonest[1], commonest[0]))
    return [careful, replace(careless, name=CARELESS, overlooks_lesser=LESSER_MISSED), confused]
