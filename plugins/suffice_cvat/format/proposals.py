"""Proposals as CVAT's shapes."""

from collections.abc import Sequence
from dataclasses import replace

from suffice.domain.prelabels import Cutout
from suffice.domain.proposals import Proposal, Proposals
from suffice.imaging.patches import Patch
from suffice.tools import BOX
from suffice_cvat import Json
from suffice_cvat.format import notes
from suffice_cvat.format.labels import NOTE, ROUGH, Labels
from suffice_cvat.format.notes import Note
from suffice_cvat.format.shapes import outline_fields


def new_shapes(proposals: Proposals, frame_number: int, labels: Labels) -> list[Json]:
    """Return the shapes to save on a frame."""
    return [
        _new_shape(found.mask.unpack(), found.label, _note(found, len(proposals.objects)), frame_number, labels)
        for found in proposals.objects
    ]


def from_cutouts(cutouts: Sequence[Cutout], usual_class: str | None, labels: Labels) -> list[Json]:
    """Return the masks of a data set's boxes as proposals that are sure to be objects. They are for frame 0."""
    shapes = []
    for cutout in cutouts:
        if (patch := Patch.of(cutout.mask)).area:
            note = Note(tool=BOX.name, confidence=round(cutout.confidence, 3), chance=1, among=len(cutouts))
            shapes.append(_new_shape(patch, next(iter(cutout.sketch.labels), usual_class), note, 0, labels))
    return shapes


def note_for(proposal: Proposal, fields: Json) -> str:
    """Return the text that marks the shape with those fields as a proposal which nobody has changed."""
    return _signed(_note(proposal, None), fields)


def _new_shape(patch: Patch, name: str | None, note: Note, frame_number: int, labels: Labels) -> Json:
    """Return the shape for one object. One without a class gets the project's first."""
    classes = list(labels.classes.values())
    label = next((label for label in classes if label["name"] == name), classes[0])
    fields = outline_fields(patch, as_polygon=label["type"] == "polygon")
    values = {ROUGH["name"]: "false", NOTE["name"]: _signed(note, fields)}
    place = {"frame": frame_number, "label_id": label["id"], "source": "auto"}
    return fields | place | {"attributes": labels.attributes(label["id"], values)}


def _note(proposal: Proposal, among: int | None) -> Note:
    return Note(tool=BOX.name, confidence=proposal.confidence, chance=proposal.chance, among=among)


def _signed(note: Note, fields: Json) -> str:
    return str(replace(note, check=notes.checksum(fields["points"])))
