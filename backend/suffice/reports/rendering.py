"""Rendering pages from templates, in which users' text stays text, and figures as PNG."""

import io
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEMPLATES = Environment(loader=PackageLoader("suffice.reports"), autoescape=True, undefined=StrictUndefined)


def render(template: str, **values: object) -> str:
    """Fill the template that has that file name, escaping every value for HTML."""
    return _TEMPLATES.get_template(template).render(values)


def as_png(figure: "Figure") -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
