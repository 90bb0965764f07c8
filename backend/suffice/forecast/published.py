"""Where the backbone's published weights are. This stands apart from the backbone, which imports PyTorch."""

from suffice.segment.fingerprints import fingerprint
from suffice.settings import Settings

NAME = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"


def backbone_fingerprint(settings: Settings) -> str:
    """Return a digest of the backbone's weights that the settings name, or "" for the published ones."""
    return fingerprint(settings.backbone / FILE, SHA256) if settings.backbone else ""
