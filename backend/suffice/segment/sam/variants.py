"""The four published sizes of SAM 2.1, and where their weights are."""

from dataclasses import dataclass
from pathlib import Path

from suffice.segment.fingerprints import fingerprint
from suffice.settings import Settings

FILE = "model.safetensors"


@dataclass(frozen=True)
class Variant:
    """One size of SAM 2.1. They differ only in their image encoders."""

    size: str
    revision: str
    sha256: str
    megabytes: int
    width: int  # the first stage's channels, which double with each stage
    head_width: int
    blocks: tuple[int, ...]  # in each stage
    windows: tuple[int, ...]  # the side within which each stage attends, in cells
    global_blocks: tuple[int, ...]  # these attend over the whole image

    @property
    def name(self) -> str:
        """Return the name on Hugging Face."""
        return f"facebook/sam2.1-hiera-{self.size}"

    def folder(self, settings: Settings) -> Path | None:
        """Return the folder with this size's weights, if the settings name one."""
        return settings.sam2 and (settings.sam2 if self is TINY else settings.sam2 / self.size)

    def fingerprint(self, settings: Settings) -> str:
        """Return a digest of the weights that the settings name, or "" for the published ones."""
        folder = self.folder(settings)
        return fingerprint(folder / FILE, self.sha256) if folder else ""


TINY = Variant(
    size="tiny",
    revision="de431c4043854a71d8101e17995dfe596bf101a5",
    sha256="48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    megabytes=156,
    width=96,
    head_width=96,
    blocks=(1, 2, 7, 2),
    windows=(8, 4, 14, 7),
    global_blocks=(5, 7, 9),
)
SMALL = Variant(
    size="small",
    revision="ee5bba1d82bb8749febdf90f45e84b687142ba03",
    sha256="0a4067b11ce1e23d5229203f11c718a823060d15a4b23fa2372a7d4b77cbbc60",
    megabytes=184,
    width=96,
    head_width=96,
    blocks=(1, 2, 11, 2),
    windows=(8, 4, 14, 7),
    global_blocks=(7, 10, 13),
)
BASE = Variant(
    size="base-plus",
    revision="b7320756a13354e7530a63935656d35b2f91a290",
    sha256="2012733a0de5d03efd1bba550a2847c4551be9ef2e0d497c83074df66189f780",
    megabytes=323,
    width=112,
    head_width=56,
    blocks=(2, 3, 16, 3),
    windows=(8, 4, 14, 7),
    global_blocks=(12, 16, 20),
)
LARGE = Variant(
    size="large",
    revision="665f8e2ad61cf5f53d65644ff27c8ee525124610",
    sha256="dc407dce21301fd94abb395c5099b4f2c455fdc8a8f261ac3d0ea6d4cd197230",
    megabytes=898,
    width=144,
    head_width=72,
    blocks=(2, 6, 36, 4),
    windows=(8, 4, 16, 8),
    global_blocks=(23, 33, 43),
)
