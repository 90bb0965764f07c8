"""A trained proposer at work. PyTorch is loaded only when it first looks at an image."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from suffice.domain.proposals import CheckPrices, Proposals
from suffice.domain.submissions import MarkedObject
from suffice.imaging.images import Image, Mask
from suffice.imaging.masks import stretch
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box
from suffice.propose.encoder import Encoder, canvas_of
from suffice.propose.examples import digest_of
from suffice.propose.outlining import Outliner, class_among
from suffice.propose.scoring import Scorecard
from suffice.propose.trained import TrainedModel
from suffice.runtime.cache import SharedCache
from suffice.segment import Engine

if TYPE_CHECKING:
    from suffice.propose.network import Maps, Network

MARGIN = 0.01  # of a box's sides, added on each side, since an engine finds nothing outside its box

_networks: "SharedCache[Network]" = SharedCache(16)
_recent_maps: "SharedCache[Maps]" = SharedCache(10_000_000, lambda maps: sum(part.numel() for part in maps))


@dataclass(frozen=True)
class Proposer:
    """Finds and names the objects that one team marks. Many threads may use it at once."""

    model: TrainedModel
    encoder: Encoder

    @property
    def version(self) -> str:
        return self.model.version

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.classes

    @property
    def scorecard(self) -> Scorecard:
        return self.model.scorecard

    @property
    def network(self) -> "Network":
        from suffice.propose.network import Network

        return _networks.get(self.version, lambda: Network.from_arrays(self.model.arrays, len(self.classes)))

    def saves_time(self, prices: CheckPrices) -> bool:
        return self.scorecard.rating(prices).saving > 0

    def prepare(self, image: Image) -> None:
        """Do the slow part of the work on an image, before anyone waits for it."""
        self._maps(self._canvas(image))

    def detect(self, image: Image, is_held_out: bool = False) -> list[MarkedObject]:
        """Return a box around each object that may be there, however unlikely. The scorecard knows their chances.

        If the image `is_held_out` and was learned from, only the head that has not seen it is asked.
        """
        from suffice.propose.detecting import Detector

        design, canvas = self.model.design, self._canvas(image)
        head = self.model.folds.get(digest_of(image)) if is_held_out else None
        detector, maps = Detector(design, self.encoder), self._maps(canvas, head)
        found = detector.masks(maps, canvas) if design.refines else detector.boxes(maps)
        return [replace(marked, patch=_box_in_image(marked.patch, canvas, image), is_box=True) for marked in found]

    def propose(
        self,
        image: Image,
        engine: Engine,
        prices: CheckPrices,
        classes: Collection[str] | None = None,
        is_held_out: bool = False,
    ) -> Proposals:
        """Return the objects that are worth checking, with the engine's masks. `classes` are those that may be used."""
        outliner = Outliner("learned", self.version, self.scorecard.calibration, prices, classes)
        return outliner.proposals(self.detect(image, is_held_out), image, lambda: engine)

    def classify(self, image: Image, mask: Mask, classes: Collection[str]) -> str | None:
        """Return which of those classes the object in a mask most likely has, or None if it knows none of them."""
        from suffice.propose.decoding import class_chances

        known = {number: name for number, label in enumerate(self.classes) if (name := class_among(label, classes))}
        if not known:
            return None
        maps = self._maps(self._canvas(image))
        chances = class_chances(maps, stretch(mask, *maps.centre.shape))
        return known[max(known, key=lambda number: chances[number])]

    def _canvas(self, image: Image) -> Image:
        return canvas_of(image, self.model.design.zoom)

    def _maps(self, canvas: Image, head: int | None = None) -> "Maps":
        key, network = (self.version, self.encoder.key(canvas), head), self.network
        return _recent_maps.get(key, lambda: network.read(network.inputs(self.encoder.features(canvas)), head))


def _box_in_image(patch: Patch, canvas: Image, image: Image) -> Patch:
    """Return the box around a patch on the canvas, with its margin and in the image's pixels."""
    height, width = image.shape[:2]
    box = patch.box.scaled(width / canvas.shape[1], height / canvas.shape[0]).widened(MARGIN)
    left, top = min(max(0, box.x0), width - 1), min(max(0, box.y0), height - 1)
    return Patch.filling(Box(left, top, min(width, box.x1), min(height, box.y1)))
