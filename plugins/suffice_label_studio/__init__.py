"""Suffice for Label Studio. Only `suffice_label_studio.ml_backend.SufficeModel` is public."""

from typing import Any

Json = dict[str, Any]
