"""The short illustrated guide that follows a team's own text in a project's instructions.

The server keeps only plain tags and a style sheet there, so the pictures are backgrounds.
"""

import re
from urllib.parse import quote

from suffice_label_studio.labeling.config import ROUGH_TAG, LabelingConfig
from suffice_label_studio.labeling.keys import way_to_the_box

FIELD = "expert_instruction"  # of a project
GUIDE = re.compile(r'\s*<section class="suffice_guide">.*?</section>', re.DOTALL)

PEAR = "M46 12c8 0 8 12 14 19s4 23-14 23-20-16-14-23 6-19 14-19z"
BLANK, MASK = f"<path d='{PEAR}' fill='#adb5bd'/>", f"<path d='{PEAR}' fill='#4c6ef5'/>"
LINE = "fill='none' stroke='#e8590c' stroke-width='2'"
PICTURES = {
    "box": f"{MASK}<path d='M26 9h40v48h-40z' {LINE}/>",
    "select": f"{MASK}<path d='M48 36v19l5-5 4 8 3-2-4-7h7z' fill='#fff' stroke='#000'/>",
    "clicks": f"{BLANK}<path d='M33 30h26c8 8 5 24-13 24s-21-16-13-24z' fill='#4c6ef5'/>"
    f"<circle cx='46' cy='21' r='4' {LINE}/>",
    "contour": f"{BLANK}<path d='M38 7h17l14 30-5 20h-36l-5-20z' {LINE}/>",
}
STYLE = (
    ".suffice_guide h3{font-weight:600;margin:16px 0 4px}.suffice_guide p{margin:8px 0}"
    ".suffice_guide .picture{min-height:64px;padding-left:104px;background:no-repeat}"
)


def added_to(instructions: str, config: LabelingConfig) -> str:
    """Return the team's instructions with the guide to that config after them, in place of any earlier one."""
    style, paragraphs = STYLE, ""
    for picture, title, text in _steps(config):
        place = ""
        if picture:
            style += f".suffice_guide .{picture}{{background-image:url({_address(PICTURES[picture])})}}"
            place = f' class="picture {picture}"'
        paragraphs += f"<p{place}><b>{title}</b> {text}</p>"
    guide = f'<section class="suffice_guide"><h3>Drawing with Suffice</h3>{paragraphs}<style>{style}</style></section>'
    return f"{removed_from(instructions)}\n{guide}".strip()


def removed_from(instructions: str) -> str:
    return GUIDE.sub("", instructions)


def _steps(config: LabelingConfig) -> list[tuple[str | None, str, str]]:
    """Return the picture, the title and the text of each step that the project has the tools for."""
    naming = " For another class than the last, press its key first." if config.can_keep_tool else ""
    steps = [
        (None, "Once.", "Switch on Auto-Annotation and Auto-Accept Suggestions, and click the purple tool."),
        ("box", "A box.", f"{way_to_the_box(config)}, and drag closely around each object.{naming}"),
        (
            "select",
            "A wrong mask.",
            "Shift-click on it. Press Backspace to delete it, or a class's key to rename it and then Esc. "
            "The masks that you leave are your answer.",
        ),
    ]
    if "clicks" in config.tools:
        how = "Press K. Click just beside a mask on what it lacks, and Ctrl-Alt-click on what is too much."
        steps.append(("clicks", "Clicks.", how))
    if config.find("PolygonLabels", name=ROUGH_TAG) is not None:
        how = "Pick the class in that row below the image. Click around the object, a little outside it, and end on "
        steps.append(("contour", "A rough contour.", f"{how}the first point. It gets its mask after Submit."))
    return [
        *steps,
        (None, "No object?", "Just submit."),
        (None, "No mask comes?", "Do as the line above the image says, and tell your admin."),
    ]


def _address(shapes: str) -> str:
    picture = "<svg xmlns='http://www.w3.org/2000/svg' width='92' height='64'>"
    picture += f"<rect width='92' height='64' rx='6' fill='#f1f3f5'/>{shapes}</svg>"
    return f"data:image/svg+xml,{quote(picture, safe='/=:')}"
