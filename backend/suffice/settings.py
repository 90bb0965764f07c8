"""Settings, strongest first: flags, what `connect` stored for the project, SUFFICE_*, suffice.toml."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from suffice.errors import SufficeError

Kind = Literal["foreground", "instances"]
Strategy = Literal["joint", "tools", "redundancy"]
FILE = Path("suffice.toml")


class Settings(BaseModel):
    """config/suffice.example.toml explains each one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: Kind = "foreground"
    engine: str = "grabcut"
    quality: float = Field(0.85, gt=0, lt=1)
    annotators: int = Field(1, ge=1)
    label: str | None = None
    objects: float = Field(1, gt=0)
    hourly_rate: float | None = Field(None, gt=0)

    strategy: Strategy = "joint"
    balance: float = Field(0.5, ge=0, le=1)
    extra_annotators: int = Field(4, ge=0, le=9)

    budget: str | None = None
    audit_share: float = Field(0.03, ge=0, le=0.5)
    when_spent: Literal["withhold", "warn"] = "withhold"
    poll_seconds: float = Field(10, ge=0.1, le=86400)

    team: str | None = None
    job_images: int = Field(10, ge=1, le=1000)
    wave_minutes: float = Field(60, gt=0)

    box_seconds: float = Field(7, gt=0)
    contour_seconds: float = Field(20, gt=0)
    polygon_seconds: float = Field(54, gt=0)
    overhead_seconds: float = Field(5, ge=0)
    ambiguity_threshold: float = Field(0.5, ge=0, le=1)
    low_confidence: float = Field(0.8, ge=0, le=1)

    host: str = "127.0.0.1"
    port: int = Field(9090, ge=1, le=65535)
    backend_url: str | None = None

    workers: int | None = Field(None, ge=1)
    dask: str | None = None

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("suffice"))
    models: Path | None = None
    backbone: Path | None = None
    sam2: Path | None = None

    @field_validator("home", "models", "backbone", "sam2")
    @classmethod
    def _expand(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @property
    def team_names(self) -> list[str]:
        return list(dict.fromkeys((self.team or "").replace(",", " ").split()))

    def updated(self, values: dict[str, Any], origin: str = "the command line") -> Self:
        """A copy that takes every one of `values` which is not None."""
        try:
            return self.model_validate(self.model_dump() | given(values))
        except ValidationError as error:
            first = error.errors()[0]
            problem = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
            raise SufficeError(f"{first['loc'][0]} = {first['input']!r} in {origin}: {problem}.") from error


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="SUFFICE_", env_ignore_empty=True)


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def load_settings() -> Settings:
    try:
        from_file = tomllib.loads(FILE.read_text(encoding="utf-8-sig")) if FILE.exists() else {}
    except (OSError, ValueError) as error:
        raise SufficeError(f"{FILE} cannot be read as UTF-8 TOML: {error}.") from error
    variables = EnvSettingsSource(_Variables)()
    return Settings().updated(from_file, str(FILE)).updated(variables, "the SUFFICE_* variables")
