"""Rendering pages from templates, in which users' text stays text, and figures as PNG."""

import base64
import hashlib
import io
from importlib.resources import files
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEMPLATES = Environment(loader=PackageLoader("suffice.reports"), autoescape=True, undefined=StrictUndefined)


def _bundled(*names: str) -> Markup:
    return Markup("\n".join((files("suffice.reports") / "static" / name).read_text("utf-8") for name in names))


# Every page holds its style and its script, so it needs no other file. Its policy lets only that script run.
_SCRIPT = _bundled("uPlot.iife.min.js", "charts.js")
_TEMPLATES.globals |= {
    "style": _bundled("uPlot.min.css", "page.css"),
    "script": _SCRIPT,
    "script_hash": f"sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}",
}


def render(template: str, **values: object) -> str:
    """Fill the template that has that file name, escaping every value for HTML."""
    return _TEMPLATES.get_template(template).render(values)


def as_png(figure: "Figure") -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
