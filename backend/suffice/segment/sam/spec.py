"""The entry point of the `sam2` engine. It stands apart from the engine so that loading it imports no PyTorch."""

from suffice.segment.engines import Engine, EngineSpec
from suffice.segment.fingerprints import fingerprint
from suffice.segment.sam import FILE, SHA256
from suffice.settings import Settings


def _build(settings: Settings) -> Engine:
    from suffice.segment.sam.engine import Sam2
    from suffice.segment.sam.network import Hardware, SamNetwork

    return Sam2(SamNetwork(settings.sam2, Hardware.detect()))


def _fingerprint(settings: Settings) -> str:
    return fingerprint(settings.sam2 / FILE, SHA256) if settings.sam2 else ""


SPEC = EngineSpec(build=_build, version=1, forecasts_like="sam2", fingerprint=_fingerprint)
