"""The platform's settings: `JOINTWATCH_*` variables. docs/settings.md explains each."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from jointwatch.errors import InputError, message_of


class Environment(BaseSettings):
    """The base of every group of settings. A domain may declare a group of its own."""

    model_config = SettingsConfigDict(env_prefix="JOINTWATCH_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls, **options: Any) -> Self:
        """Read the variables. Options that are not None, such as a command's, go before them."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            variable = f"JOINTWATCH_{str(problem['loc'][0]).upper()}: " if problem["loc"] else ""
            raise InputError(variable + message_of(problem)) from None


class Settings(Environment):
    data_dir: Path = Field(default_factory=lambda: Path.home() / ".local" / "share" / "jointwatch")
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    public_url: str = Field(default="", pattern=r"^(https?://[^/\s]+/?)?$")
    metrics_port: int | None = Field(default=None, ge=1, le=65535)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allow_cleartext: bool = False
    trusted_proxies: str = "127.0.0.1"

    # These URLs may hold passwords.
    database_url: str = Field(default="", repr=False)
    log_url: str = Field(default="", repr=False)
    redis_url: str = Field(default="", repr=False)
    stages_url: str = Field(default="local", pattern=r"^(local|kubernetes://[a-z0-9-]+)$")
    allowed_images: str = ""

    admin_token: SecretStr | None = Field(default=None, min_length=1)
    requests_per_second: float = Field(default=200, gt=0)

    raw_days: float = Field(default=14, gt=0, le=36_500)
    minute_days: float = Field(default=400, gt=0, le=36_500)
    hour_days: float = Field(default=3_650, gt=0, le=36_500)
    disk_budget_gb: float | None = Field(default=None, gt=0)

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["json", "text"] | None = None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("set both JOINTWATCH_TLS_CERT and JOINTWATCH_TLS_KEY, or neither")
        if not self.raw_days <= self.minute_days <= self.hour_days:
            raise ValueError("JOINTWATCH_RAW_DAYS, _MINUTE_DAYS and _HOUR_DAYS must not fall in that order")
        return self

    @property
    def store_address(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir.absolute() / 'store.db'}"

    @property
    def log_address(self) -> str:
        return self.log_url or f"sqlite:///{self.data_dir.absolute() / 'log.db'}"

    @property
    def log_is_embedded(self) -> bool:
        return self.log_address.startswith("sqlite:")

    @property
    def images(self) -> list[str]:
        """The entries of `allowed_images`."""
        return self.allowed_images.replace(",", " ").split()

    @property
    def url(self) -> str:
        """Where people reach the platform, with no slash at the end."""
        host = {"0.0.0.0": "localhost", "::": "localhost"}.get(self.host, self.host)
        own = f"{'https' if self.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"
        return self.public_url.rstrip("/") or own
