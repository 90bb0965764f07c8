"""The entry points of the `sam2` engines. They stand apart from the engine so that loading one imports no PyTorch."""

from functools import partial

from suffice.segment.engines import Engine, EngineSpec
from suffice.segment.sam import variants
from suffice.segment.sam.variants import Variant
from suffice.settings import Settings


def _build(variant: Variant, settings: Settings) -> Engine:
    from suffice.segment.sam.engine import Sam2
    from suffice.segment.sam.network import SamNetwork

    return Sam2(SamNetwork(variant, settings))


def _fingerprint(variant: Variant, settings: Settings) -> str:
    return "+".join(filter(None, [variant.fingerprint(settings), *settings.changed("device", "precision", "sam_size")]))


def _spec(variant: Variant) -> EngineSpec:
    return EngineSpec(
        build=partial(_build, variant), version=2, forecasts_like="sam2", fingerprint=partial(_fingerprint, variant)
    )


SPEC, SMALL, BASE, LARGE = map(_spec, (variants.TINY, variants.SMALL, variants.BASE, variants.LARGE))
