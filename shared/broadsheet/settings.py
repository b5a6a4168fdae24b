"""A server's settings: flags, then BROADSHEET_* environment variables, then a TOML file, then defaults."""

import ipaddress
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from broadsheet.errors import BroadsheetError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BROADSHEET_", frozen=True, extra="forbid")

    bundle: Path
    state: Path = Path("broadsheet-state")
    host: str = "127.0.0.1"
    port: int = Field(50051, ge=0, le=65_535)
    insecure: bool = False
    device: Literal["auto", "cpu", "cuda"] = "auto"
    retention_days: float = Field(7, gt=0)

    encoder_address: str = ""
    retrieval_address: str = ""
    explanation_address: str = ""

    @model_validator(mode="after")
    def _stays_private(self) -> Self:
        if not (self.insecure or _is_loopback(self.host)):
            raise ValueError(
                f"anyone who reaches {self.host} could read and edit every reader; add --insecure to allow it"
            )
        return self


def load_settings(file: Path | None = None, **flags: Any) -> Settings:
    """A flag of None was not given."""
    try:
        from_file = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except ValueError as error:
        raise BroadsheetError(f"{file} cannot be read: {error}") from error
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**(from_file | EnvSettingsSource(Settings)() | given))
    except ValidationError as error:
        first = error.errors()[0]
        problem = {"missing": "is required", "extra_forbidden": "does not exist"}.get(first["type"])
        problem = problem or first["msg"].removeprefix("Value error, ")
        raise BroadsheetError(f"setting {first['loc'][0]}: {problem}" if first["loc"] else problem) from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
