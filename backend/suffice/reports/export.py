"""What an export holds, as figures and as a few lines."""

from dataclasses import asdict
from typing import Any

from suffice.export.assessment import Assessment
from suffice.export.naming import ClassNumbers
from suffice.export.reading import ArchiveReader, counted
from suffice.export.request import ExportRequest, ExportTotals
from suffice.reports import quality
from suffice.reports.plan import in_lines
from suffice.reports.remarks import tasks

LISTED_CLASSES = 12
DISAGREEMENTS = {
    "several_interpretations": "images with several interpretations",
    "missed_objects": "objects that someone missed",
    "class_conflicts": "class conflicts",
}


def figures(totals: ExportTotals, classes: ClassNumbers, reader: ArchiveReader, measured: Assessment) -> dict[str, Any]:
    """Return what `--json` prints."""
    counts = {"unanswered": reader.unanswered, "left_out": reader.failed + reader.only_unread, "warned": reader.warned}
    counts["only_by_people_left_out"] = reader.only_by_left_out
    by_name = {"unread": dict(reader.unread), "sides": dict(totals.sides)}
    return {**totals.counts, **counts, **by_name, "classes": classes.names, **asdict(measured)}


def summary(
    totals: ExportTotals, classes: ClassNumbers, reader: ArchiveReader, measured: Assessment, request: ExportRequest
) -> str:
    """Return what was exported, what the admin should know about it, and where it is."""
    counts = totals.counts
    objects = f"{counts['objects']:,}"
    if counts["others"]:
        fate = "are kept too" if request.all_interpretations else "are left out; see --all-interpretations"
        objects += f", and {counts['others']:,} other readings {fate}"
    names = ", ".join(classes.names[:LISTED_CLASSES])
    if len(classes.names) > LISTED_CLASSES:
        names += ", ..."
    disagreements = [f"{name}: {counts[key]:,}" for key, name in DISAGREEMENTS.items() if counts[key]]
    rows = {
        "Images": f"{counts['images']:,}",
        "Objects": objects,
        "Classes": names,
        **({"Split": ", ".join(f"{side} {count:,}" for side, count in totals.sides.items())} if totals.sides else {}),
        "Disagreement": ("; ".join(disagreements) or "none") + ", among the images that several people answered",
        **quality.headlines(measured.quality),
    }
    lines = [*quality.warnings(measured.people), *_remarks(totals, classes, reader)]
    if measured.people_left_out:
        who, alone = ", ".join(measured.people_left_out), tasks(reader.only_by_left_out)
        lines.append(f"The work of {who} is left out, and with it {alone} that nobody else has answered.")
    if counts["doubtful"]:
        lines.append(
            f"Masks with a confidence below {reader.settings.low_confidence:g}: {counts['doubtful']:,}. "
            f"{request.sheet} shows the lowest, and --min-confidence leaves them out."
        )
    if disagreements and not request.report:
        lines.append("--report agreement.csv lists the disagreements.")
    return in_lines(rows, [*lines, f"Written to {request.output}."])


def warnings(totals: ExportTotals) -> list[str]:
    """Return a sentence on each thing that would spoil a training on the export."""
    counts, lines = totals.counts, []
    if empty := [side for side, count in totals.sides.items() if not count]:
        lines.append(f"The side {empty[0]} has no image: there are too few, or they are all near-duplicates.")
    if totals.validates_on_training:
        advice = "" if totals.sides else " Give --split 80/20."
        lines.append(f"data.yaml validates on the training images, which flatters a model.{advice}")
    if totals.uncompared:
        lines.append(
            f"{totals.uncompared:,} images cannot be read, so near-duplicates may be split apart. See --images."
        )
    if counts["thinned_images"]:
        lines.append(
            f"{counts['thinned_images']:,} images lose a mask to a filter, which is then learned as background."
        )
    if counts["gifs"]:
        lines.append(
            f"Ultralytics passes over GIFs, and {counts['gifs']:,} images are. --with-images writes them as PNG."
        )
    if totals.stale_images:
        lines.append(f"{totals.stale_images:,} files in images/ have no label, and pass for empty. Give --with-images.")
    return lines


def _remarks(totals: ExportTotals, classes: ClassNumbers, reader: ArchiveReader) -> list[str]:
    """Return a sentence on each thing that was left out, or that may not be as the admin expects."""
    counts = totals.counts
    lines = []
    if reader.unanswered:
        lines.append(f"Not exported: {tasks(reader.unanswered)} without an answer.")
    if reader.failed:
        lines.append(f"Left out: {tasks(reader.failed)} that cannot be read. For missing images, see --images.")
    if reader.unread:
        lines.append(f"Regions that are not read: {counted(reader.unread)}.")
    if reader.only_unread:
        lines.append(f"Left out: {tasks(reader.only_unread)} with only such regions, which would pass for empty.")
    if counts["filtered_objects"] or counts["filtered_images"]:
        lines.append(
            f"Filtered out: {counts['filtered_objects']:,} masks, and {tasks(counts['filtered_images'])} with no other."
        )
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
    return lines
