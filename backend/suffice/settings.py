"""Settings, strongest first: flags, what `connect` stored for the project, SUFFICE_*, suffice.toml."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from suffice.errors import InputProblem, SufficeError
from suffice.net.addresses import Host, has_login, parse_hosts
from suffice.tools import BOX, CHECK, CLICKS, CONTOUR, POLYGON

Kind = Literal["foreground", "instances"]
Strategy = Literal["joint", "tools", "redundancy"]
Precision = Literal["auto", "float32", "bfloat16", "int8"]
FILE = Path("suffice.toml")
SAM_SIZE = 448  # which SAM's attention windows divide evenly, and at which a proposer reads it
UNSPOKEN = "backend_url", "image_hosts"  # a wrong value may hold a login


class Settings(BaseModel):
    """Every setting, with its default. docs/settings.md is made from these docstrings and headings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # The project
    kind: Kind = "foreground"
    """`foreground` is the main object of each image; `instances` is every object of your classes."""
    engine: str = "grabcut"
    """What turns a box, a contour or clicks into a mask: `grabcut` or `sam2`.
    `sam2-small`, `sam2-base` and `sam2-large` are larger and slower."""
    quality: float = Field(0.85, gt=0, lt=1)
    """The IoU at which a mask is good enough. A forecast gives each tool's chance of reaching it."""
    low_confidence: float = Field(0.8, ge=0, le=1)
    """Below this confidence, which is a mask's expected IoU, the annotator is warned and a pre-label is doubtful."""
    annotators: int = Field(1, ge=1)
    """How many people annotate. No task is planned for more, so second opinions need at least 2."""
    label: str | None = None
    """The class of a mask whose prompt has none. Without it, the config's first label."""
    mask_earlier_boxes: bool = False
    """Also append masks to the boxes in annotations from before `connect`. Ground truth is never written to."""
    objects: float = Field(1, gt=0)
    """Objects an image in an instances project. The first five answers gradually replace it.
    Unless it is given, a quote is per object."""
    hourly_rate: float | None = Field(None, gt=0)
    """The price of an annotator's hour, in the budget's currency. A budget in money needs it."""

    # Proposals
    propose: bool | None = None
    """Learn the project's objects from its answers, and open tasks with them. The first `connect` switches it on."""
    detections: Path | None = None
    """A COCO file with the masks or boxes that your own model has predicted, to score and to propose."""

    # Plans
    strategy: Strategy = "joint"
    """`joint` chooses tools and annotators together. `tools` and `redundancy` are the two papers' methods."""
    balance: float = Field(0.5, ge=0, le=1)
    """For `joint`: what an image's interpretations are worth beside a mask's IoU. At 0 they buy no further opinion."""
    extra_annotators: int = Field(4, ge=0, le=9)
    """Further people on an ambiguous task, as far as the team allows: at most so many, or for `redundancy` exactly."""
    ambiguity_threshold: float = Field(0.5, ge=0, le=1)
    """For `joint`: a task gets no further annotator while its ambiguity, as answers revise it, is below this."""

    # Prices
    box_seconds: float = Field(BOX.seconds, gt=0)
    """Annotator seconds for one object's box. The three tools' defaults are those of Jain & Grauman (2013)."""
    contour_seconds: float = Field(CONTOUR.seconds, gt=0)
    """For its rough contour."""
    polygon_seconds: float = Field(POLYGON.seconds, gt=0)
    """For its polygon."""
    check_seconds: float = Field(CHECK.seconds, gt=0)
    """For checking one proposal. Removing it or changing its class takes as long again. The default is assumed."""
    clicks_seconds: float = Field(CLICKS.seconds, gt=0)
    """For one corrective click. The default is assumed."""
    review_seconds: float = Field(1, gt=0)
    """For going over one object of an answer in a review. The default is assumed."""
    overhead_seconds: float = Field(5, ge=0)
    """For looking over one image for its objects. Instances projects only."""

    # The scheduler
    budget: str | None = None
    """The project's total, as time (`90m`, `10h`) or money (`120usd`)."""
    audit_share: float = Field(0.03, ge=0, le=0.5)
    """For `joint`, in a team of two or more: the share of the budget for random second opinions and exact outlines."""
    gold_share: float = Field(0.05, ge=0, le=0.5)
    """For `joint`: the share of the budget for which everyone answers tasks that have ground truth."""
    quality_share: float = Field(0, ge=0, le=0.5)
    """For `joint`: the share of the budget for gold tasks, the audit and reviews, even if tasks are then withheld."""
    when_spent: Literal["withhold", "warn"] = "withhold"
    """For tasks that the budget does not cover: `withhold` them, or serve them all the same and `warn`."""
    paused: bool = False
    """While this is on, the scheduler withholds every task that nobody has begun. `suffice pause` sets it."""
    poll_seconds: float = Field(10, ge=0.1, le=86400)
    """Between two readings of the project. Under `suffice serve`, an answer also wakes the scheduler at once."""

    # CVAT
    team: str | None = None
    """Who gets jobs: usernames, with commas between. Without it, the organization's workers, or the token's owner."""
    job_images: int = Field(10, ge=1, le=1000)
    """The images in a job, at most. Answers count once their job is completed."""
    wave_minutes: float = Field(60, gt=0)
    """The scheduler gives each person so much work at once, and more when half of it is done."""

    # The backend
    host: str = "127.0.0.1"
    """The address to listen on. Beyond loopback it needs a password."""
    port: int = Field(9090, ge=1, le=65535)
    """The port to listen on."""
    backend_url: str | None = None
    """Where Label Studio reaches the backend, if not at `host` and `port`."""
    image_hosts: str | None = None
    """Private hosts that images may come from, such as `minio:9000, *.corp.example, 10.0.0.0/8`."""
    request_megabytes: float = Field(256, gt=0)
    """The largest request that the backend takes."""

    # Hardware
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d{1,2})?)$")
    """Where the pretrained networks run: `cpu`, or a GPU such as `cuda:1`. `auto` takes a GPU if there is one."""
    precision: Precision = "auto"
    """How exactly they calculate: `float32`, `bfloat16` or `int8`. `auto` takes the quickest that suits the device."""
    sam_size: int = Field(SAM_SIZE, ge=256, le=1024, multiple_of=32)
    """The side, in pixels, of the square that SAM sees. Twice the side takes about six times as long."""

    # Long jobs
    workers: int | None = Field(None, ge=1)
    """Processes that run the models, at 0.6 GB each, or 1.6 GB with `sam2`. With a GPU they are threads instead.
    Without it: one a core, at most 8, and none for up to 32 images."""
    dask: str | None = None
    """A Dask scheduler, such as `tcp://scheduler.internal:8786`, whose workers then run the models."""

    # Files
    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("suffice"))
    """The folder of the store, the password and up to 3 GB of encodings,
    which `suffice serve` and the other commands must share.
    Without it, your user's data folder (`~/.local/share/suffice` on Linux)."""
    models: Path | None = None
    """A folder from `suffice train`, in place of the shipped models."""
    backbone: Path | None = None
    """A folder with `config.json` and `model.safetensors` of `facebook/dinov2-small`, in place of the download."""
    sam2: Path | None = None
    """The same for `model.safetensors` of `facebook/sam2.1-hiera-tiny`.
    The larger sizes go in its subfolders `small`, `base-plus` and `large`."""

    @field_validator("home", "detections", "models", "backbone", "sam2")
    @classmethod
    def _expand(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @field_validator("image_hosts", mode="before")
    @classmethod
    def _hosts(cls, hosts: object) -> object:
        hosts = ", ".join(map(str, hosts)) if isinstance(hosts, list) else hosts
        parse_hosts(str(hosts or ""))
        return hosts

    @field_validator("backend_url")
    @classmethod
    def _without_login(cls, url: str | None) -> str | None:
        if url and has_login(url):
            raise ValueError("leave out the login, which `suffice connect` sets up")
        return url

    @property
    def knows_objects(self) -> bool:
        """Tell whether someone has said how many objects an image holds."""
        return "objects" in self.model_fields_set

    @property
    def team_names(self) -> list[str]:
        return list(dict.fromkeys((self.team or "").replace(",", " ").split()))

    @property
    def trusted_hosts(self) -> list[Host]:
        return parse_hosts(self.image_hosts)

    @property
    def encodings(self) -> Path:
        """Return the folder in which the networks' encodings of images are kept."""
        return self.home / "encodings"

    def changed(self, *names: str) -> list[str]:
        """Return the values of those of the named settings that differ from their defaults."""
        return [str(value) for name in names if (value := getattr(self, name)) != Settings.model_fields[name].default]

    def updated(self, values: dict[str, Any], origin: str = "the command line") -> Self:
        """Return a copy that takes every one of `values` which is not None."""
        try:
            return self.model_validate(self.model_dump(exclude_unset=True) | given(values))
        except ValidationError as error:
            problem = InputProblem.first_in(error)
            name = problem.path[0]
            if problem.is_unknown_key:  # its value may be a token that someone expected to be a setting
                raise SufficeError(f"{name} in {origin}: there is no such setting.") from None
            value = "" if name in UNSPOKEN else f" = {problem.value!r}"
            raise SufficeError(f"{name}{value} in {origin}: {problem.reason}.") from None


class _Variables(BaseSettings, Settings):
    """The settings as the SUFFICE_* variables give them."""

    model_config = SettingsConfigDict(env_prefix="SUFFICE_", env_ignore_empty=True)


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Return the values that are not None."""
    return {name: value for name, value in values.items() if value is not None}


def load_settings() -> Settings:
    """Return the defaults, overlaid with `suffice.toml` and then with the SUFFICE_* variables."""
    try:
        from_file = tomllib.loads(FILE.read_text(encoding="utf-8-sig")) if FILE.exists() else {}
    except (OSError, ValueError) as error:
        raise SufficeError(f"{FILE} cannot be read as UTF-8 TOML: {error}.") from error
    variables = EnvSettingsSource(_Variables)()
    return Settings().updated(from_file, str(FILE)).updated(variables, "the SUFFICE_* variables")
