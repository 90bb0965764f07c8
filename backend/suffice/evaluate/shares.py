"""The share of ambiguous images in each set (Gurari et al., Table 1)."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from suffice.datasets.example import Example
from suffice.errors import ImageError, SufficeError
from suffice.runtime.progress import Track
from suffice.runtime.threads import in_threads, one_core_a_thread
from suffice.workspace import Workspace

log = logging.getLogger(__name__)


def ambiguous_shares(examples: Sequence[Example], workspace: Workspace, track: Track) -> list[dict[str, object]]:
    """Return a row for each set. An image counts by its label or, if it has none, by its forecast chance."""
    forecaster = workspace.models(workspace.settings).forecaster

    def ambiguity(example: Example) -> tuple[float, bool] | None:
        """Return the image's ambiguity, and whether that is a label."""
        try:
            image, marks = example.load()
        except ImageError as error:
            log.warning("%s is left out. %s", example.name, error)
            return None
        if (label := example.is_ambiguous(marks)) is not None:
            return label, True
        return forecaster.of_image(image, workspace.settings).ambiguity, False

    sets = defaultdict(list)
    with one_core_a_thread():
        results = track(in_threads(ambiguity, examples), "Reading images", len(examples))
        for found, example in zip(results, examples, strict=True):
            if found:
                sets[example.dataset].append(found)
    if not sets:
        raise SufficeError("No image could be read.")
    return [
        {
            "set": name,
            "labelled": sum(is_label for _, is_label in found),
            "forecast": sum(not is_label for _, is_label in found),
            "ambiguous": round(fmean(chance for chance, _ in found), 3),
        }
        for name, found in sets.items()
    ]
