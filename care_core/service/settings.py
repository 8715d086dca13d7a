"""Settings, read from environment variables with the prefix `CARE_`."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from care_core.datasets.limits import Limits
from care_core.errors import InputError
from care_core.schemas.devices import checked_device
from care_core.schemas.options import explain

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Texts = Annotated[list[str], NoDecode, BeforeValidator(lambda text: text.split(",") if isinstance(text, str) else text)]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="CARE_", env_ignore_empty=True)

    data_dir: Folder = Field(default_factory=lambda: user_data_path("care", appauthor=False))
    database_url: str = Field(default_factory=lambda known: f"sqlite:///{known['data_dir'] / 'care.sqlite'}")
    feature_cache_url: str = Field(default_factory=lambda known: known["database_url"])
    broker_url: str = Field(default_factory=lambda known: f"sqla+sqlite:///{known['data_dir'] / 'queue.sqlite'}")
    blob_url: str = Field(default_factory=lambda known: str(known["data_dir"] / "blobs"))
    checkpoint_url: str = Field(default_factory=lambda known: f"{known['blob_url']}/checkpoints")
    model_dir: Folder | None = None

    source_roots: Texts = []

    webhook_hosts: Texts = []
    webhook_secret: str | None = Field(None, min_length=16, repr=False)

    allowed_hosts: Texts = []
    require_keys: bool = False
    max_request_bytes: PositiveInt = 2**26
    max_stored_bytes: PositiveInt = 2**41
    max_queued_jobs: PositiveInt = 100

    device: Annotated[str, AfterValidator(checked_device)] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    lease_seconds: PositiveFloat = 30
    max_attempts: PositiveInt = 3
    small_job_images: NonNegativeInt = 2000
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            causes = [
                {**cause, "loc": [f"CARE_{cause['loc'][0]}".upper()]}
                for cause in error.errors()
                if cause["type"] != "default_factory_not_called"
            ]
            raise InputError(explain(causes)) from None

    def environment(self) -> dict[str, str]:
        """The environment in which a child process has these same settings."""
        return os.environ | {
            f"CARE_{name.upper()}": ",".join(value) if isinstance(value, list) else str(value)
            for name, value in self.model_dump(exclude_none=True).items()
        }
