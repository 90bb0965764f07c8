"""What every function does, whoever calls it."""

from collections.abc import Collection, Sequence

import PIL.Image

from suffice.domain.prices import Prices
from suffice.domain.proposals import Proposal
from suffice.errors import PromptError
from suffice.imaging.images import Image, from_pillow
from suffice.imaging.limits import require_pixels
from suffice.imaging.patches import Patch
from suffice.imaging.shapes import Box, Click, Point
from suffice.propose.proposer import Proposer
from suffice.segment import Segmentation
from suffice.settings import Settings
from suffice.workspace import Workspace
from suffice_cvat.format import advice, notes

PARAMETERS = "the function's parameters"  # how an error names the origin of a setting


class Assistant:
    """Gives advice, proposals and masks for single images, with the models that the settings name."""

    def __init__(self, workspace: Workspace, settings: Settings, project: str | None = None) -> None:
        """`project` is the key of the project whose own proposer is to be used, if it has learned one."""
        self._project = project
        self._workspace = workspace
        self._settings = settings
        workspace.models(settings).load_engine()  # refuses an unknown name, and downloads before anyone waits

    def load_forecasts(self) -> None:
        """Load the forecast models now, so that the first image does not wait for them."""
        self._workspace.models(self._settings).forecaster.load()

    def advise(self, image: Image, tools: Collection[str], proposed: int = 0) -> advice.TagValues:
        """Return the advice tag for an image. It names one of `tools`, of which at least one may start an object.

        `proposed` counts the objects that come with it.
        """
        forecast = self._workspace.models(self._settings).forecaster.of_image(image, self._settings)
        return advice.Tagger(self._settings, tools).on_image(forecast, forecast.tool_among(tools), proposed)

    @property
    def proposer(self) -> Proposer | None:
        """Return the model that proposes objects, or None if there is none. Refuse one that is damaged."""
        return self._workspace.proposer(self._project, self._settings)

    def propose(self, image: Image, classes: Sequence[str] | None = None) -> Sequence[Proposal]:
        """Return the objects that are worth checking, of any class or of those `classes`."""
        proposer, prices = self.proposer, Prices.assumed(self._settings).of_checks
        if not (proposer and proposer.saves_time(prices)):
            return ()
        return proposer.propose(image, self._workspace.models(self._settings).engine, prices, classes).objects

    def segment(
        self, image: Image, box_corners: Sequence[Point], on_object: Sequence[Point], off_object: Sequence[Point]
    ) -> Segmentation:
        """Make a mask from clicks and from two corners, or none. The store keeps its confidence for the scheduler."""
        if len(box_corners) not in (0, 2):
            raise PromptError(f"A box has two corners, not {len(box_corners)}.")
        box = Box(*box_corners[0], *box_corners[1]) if box_corners else None
        clicks = [Click(*point) for point in on_object] + [Click(*point, positive=False) for point in off_object]
        segmentation = self._workspace.models(self._settings).engine.segment(image, box, clicks)
        notes.remember_confidence(self._workspace.store, Patch.of(segmentation.mask), segmentation.confidence)
        return segmentation


def upright(picture: PIL.Image.Image) -> Image:
    """Return the picture as the editor shows it. The SDK ignores EXIF orientation, which the editor applies."""
    require_pixels(picture.height, picture.width)
    return from_pillow(picture.copy())
