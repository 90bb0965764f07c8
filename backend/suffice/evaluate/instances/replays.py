"""Replaying several sets, and summing up their figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from suffice.domain.submissions import FinishedImage
from suffice.errors import SufficeError
from suffice.evaluate.curves import Panel
from suffice.evaluate.instances.course import Course
from suffice.evaluate.instances.methods import BOX_EACH, Comparison
from suffice.evaluate.instances.quotes import Bill, bill
from suffice.runtime.progress import Track
from suffice.settings import Settings
from suffice.workspace import Workspace

TEAMS = 8  # that are quoted for, on each set and seed
QUOTES = {"a first answer each": False, "the pilot's quality": True}  # by whether the team keeps up that quality

Row = dict[str, object]


@dataclass(frozen=True)
class Replays:
    """The curves and the bills of every set and seed."""

    panels: dict[str, list[Panel]]  # by the part of a project
    bills: dict[str, dict[str, list[Bill]]]  # by what was quoted, and by set
    only_checking: dict[str, list[tuple[float, float]]]  # by set: each seed's seconds an object, and its quality

    @classmethod
    def of(
        cls,
        sets: Mapping[str, Sequence[FinishedImage]],
        seeds: int,
        pilot: int,
        workspace: Workspace,
        settings: Settings,
        track: Track,
    ) -> "Replays":
        if small := [name for name, images in sets.items() if len(images) <= pilot]:
            raise SufficeError(f"{small[0]} has no image beyond a pilot of {pilot}. Give a smaller --pilot.")
        settings = settings.updated({"kind": "instances", "strategy": "joint", "annotators": 1, "propose": True})
        scale, found = workspace.models(settings).forecaster.scale(settings), cls({}, {}, {})
        for name, seed in ((name, seed) for name in sets for seed in range(seeds)):
            course = Course.record(name, sets[name], seed, workspace, settings, track)
            comparison = Comparison(course, settings, scale)
            found.only_checking.setdefault(name, []).append(comparison.only_checking.over(slice(None)))
            for part, curves in comparison.curves().items():
                found.panels.setdefault(part, []).append(Panel(name, len(course.scenes), "Quality", curves))
            for team in track(range(TEAMS), f"Quoting {name}", TEAMS) if pilot else ():
                for work, keeps_quality in QUOTES.items():
                    bills = found.bills.setdefault(work, {}).setdefault(name, [])
                    bills.append(bill(course, pilot, team, keeps_quality, settings, scale))
        return found

    def seconds_an_object(self, part: str) -> dict[str, float | None]:
        """Return by method the mean over the sets, or None if it falls short on any."""
        return _mean_seconds(self.panels[part])

    def rows(self, part: str) -> list[Row]:
        """Return a row for each set, with each method's seconds for a true object."""
        rows: list[Row] = []
        for name in dict.fromkeys(panel.dataset for panel in self.panels[part]):
            panels = [panel for panel in self.panels[part] if panel.dataset == name]
            rows.append({"set": name, "quality": round(fmean(map(_quality, panels)), 3), **_mean_seconds(panels)})
        return rows

    def only_checking_rows(self) -> list[Row]:
        rows: list[Row] = []
        for name, runs in self.only_checking.items():
            seconds, quality = (round(fmean(figures), 3) for figures in zip(*runs, strict=True))
            rows.append({"set": name, "seconds": seconds, "quality": quality})
        return rows

    def quote_rows(self, work: str) -> list[Row]:
        groups = self.bills[work] | {"all sets": [each for bills in self.bills[work].values() for each in bills]}
        return [
            {
                "set": name,
                "quotes": len(bills),
                "median_error": round(median(each.error for each in bills), 3),
                "bill_over_quote": round(median(each.paid / each.quoted for each in bills), 3),
                "in_range": round(fmean(each.is_in_range for each in bills), 3),
                "range_width": round(median((each.high - each.low) / each.quoted for each in bills), 3),
            }
            for name, bills in groups.items()
        ]


def _quality(panel: Panel) -> float:
    return float(panel.curves[BOX_EACH].reached[0])


def _mean_seconds(panels: Sequence[Panel]) -> dict[str, float | None]:
    means: dict[str, float | None] = {}
    for method in panels[0].curves:
        reached = [
            seconds for panel in panels if (seconds := panel.curves[method].spent_for(_quality(panel))) is not None
        ]
        means[method] = round(fmean(reached), 3) if len(reached) == len(panels) else None
    return means
