"""Suffice for CVAT. Only the modules `nuclio`, `detector` and `interactor` of `functions` are public."""

from typing import Any

Json = dict[str, Any]
