"""Tools from outside, put into the table for one test."""

from suffice.sources import overrides
from suffice.tools import TOOLS, ToolSpec

LASSO = ToolSpec(name="lasso", wording="the lasso", seconds=12, shape="contour", may_start=True, may_correct=True)


def install_tool(monkeypatch, added):
    """Make it seem that an entry point adds that tool."""
    rows = {spec.name: spec for spec in sorted([*TOOLS, added], key=lambda spec: spec.seconds)}
    monkeypatch.setattr(TOOLS, "names", tuple(rows))
    monkeypatch.setattr(TOOLS, "_rows", rows)
    columns = "objects", *(f"{name}_seconds" for name in rows), "pin_tool", "pin_annotators"
    monkeypatch.setattr(overrides, "COLUMNS", columns)  # which were listed when the module was imported
