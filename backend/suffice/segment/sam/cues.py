"""The signs of a good mask that SAM gives."""

from suffice.domain.odds import log_odds
from suffice.imaging.images import Mask
from suffice.imaging.shapes import iou
from suffice.segment.crop import CropLevel
from suffice.segment.cues import Cues, mean_over, soft_iou
from suffice.segment.sam.prompting import SamOutput


def sam_cues(output: SamOutput, mask: Mask, level: CropLevel) -> Cues:
    """Measure SAM's own opinion of the mask, how firm its odds are, and how far its other masks agree."""
    region = level.region
    rivals = [iou(mask, (rival > 0) & region) for rival in output.rivals]
    return {
        "own_score": log_odds(output.scores[0]),
        "rival_score": log_odds(output.scores[1:].mean()),
        "stable": log_odds(iou((output.odds > 1) & region, (output.odds > -1) & region)),
        "very_stable": log_odds(iou((output.odds > 3) & region, (output.odds > -3) & region)),
        "soft_iou": log_odds(soft_iou(mask, output.odds, region)),
        "rivals": log_odds(sum(rivals) / len(rivals)),
        "worst_rival": log_odds(min(rivals)),
        "best_rival": log_odds(max(rivals)),
        "first_rival": log_odds(rivals[0]),
        "unchanged": log_odds(iou(mask, output.logits > 0)),
        "inside": mean_over(output.odds, mask),
    }
