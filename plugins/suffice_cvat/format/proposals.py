"""Proposals as CVAT's shapes."""

from dataclasses import replace

from suffice.domain.proposals import Proposal, Proposals
from suffice.tools import BOX
from suffice_cvat import Json
from suffice_cvat.format import notes
from suffice_cvat.format.labels import NOTE, ROUGH, Labels
from suffice_cvat.format.notes import Note
from suffice_cvat.format.shapes import outline_fields


def new_shapes(proposals: Proposals, frame_number: int, labels: Labels) -> list[Json]:
    """Return the shapes to save on a frame. A proposal without a class gets the project's first."""
    by_name = {label["name"]: label for label in labels.classes.values()}
    shapes = []
    for proposal in proposals.objects:
        label = by_name.get(proposal.label) or next(iter(by_name.values()))
        fields = outline_fields(proposal.mask.unpack(), as_polygon=label["type"] == "polygon")
        values = {ROUGH["name"]: "false", NOTE["name"]: note_for(proposal, fields, len(proposals.objects))}
        place = {"frame": frame_number, "label_id": label["id"], "source": "auto"}
        shapes.append(fields | place | {"attributes": labels.attributes(label["id"], values)})
    return shapes


def note_for(proposal: Proposal, fields: Json, among: int | None = None) -> str:
    """Return the text that marks the shape with those fields as a proposal which nobody has changed."""
    note = Note(tool=BOX.name, confidence=proposal.confidence, chance=proposal.chance, among=among)
    return str(replace(note, check=notes.checksum(fields["points"])))
