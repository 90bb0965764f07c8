"""What an export holds, as figures and as a few lines."""

from typing import Any

from suffice.export.job import ExportRequest, ExportTotals
from suffice.export.naming import ClassNumbers
from suffice.export.reading import ArchiveReader
from suffice.reports.plan import in_lines
from suffice.reports.remarks import tasks


def figures(totals: ExportTotals, classes: ClassNumbers, reader: ArchiveReader) -> dict[str, Any]:
    counts = {"unanswered": reader.unanswered, "left_out": reader.failed, "warned": reader.warned}
    return {**totals.counts, **counts, "classes": classes.names}


def summary(totals: ExportTotals, classes: ClassNumbers, reader: ArchiveReader, request: ExportRequest) -> str:
    counts = totals.counts
    kept = "are kept too" if request.all_interpretations else "are left out; see --all-interpretations"
    disagreements = {
        "images with several interpretations": counts["several_interpretations"],
        "objects that someone missed": counts["missed_objects"],
        "class conflicts": counts["class_conflicts"],
    }
    rows = {
        "Images": f"{counts['images']:,}",
        "Objects": f"{counts['objects']:,}"
        + f", and {counts['others']:,} other readings {kept}" * bool(counts["others"]),
        "Classes": ", ".join(classes.names[:12]) + ", ..." * (len(classes.names) > 12),
        "Disagreement": "; ".join(f"{name}: {count:,}" for name, count in disagreements.items() if count) or "none",
    }
    lines = []
    if reader.unanswered:
        lines.append(f"Not exported: {tasks(reader.unanswered)} without an answer.")
    if reader.failed:
        lines.append(f"Left out: {tasks(reader.failed)} that cannot be read. For missing images, see --images.")
    if reader.warned:
        lines.append(f"Look at the warnings on {tasks(reader.warned)}, where not all is exported as it was drawn.")
    if counts["model_labelled"]:
        lines.append(f"Model-labelled, with a support of 0: {tasks(counts['model_labelled'])} that nobody checked.")
    if counts["unlabeled"]:
        lines.append(
            f"Objects that nobody gave a class are {classes.name(None)!r}: {counts['unlabeled']:,}. See --label."
        )
    if reader.settings.kind == "foreground" and 2 * totals.crowded > counts["images"]:
        lines.append("Most images have several objects. If every object was to be drawn, add --kind instances.")
    if any(disagreements.values()) and not request.report:
        lines.append("--report agreement.csv lists the disagreements.")
    return in_lines(rows, [*lines, f"Written to {request.output}."])
