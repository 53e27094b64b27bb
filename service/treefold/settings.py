"""Settings, each of which is also a TREEFOLD_* environment variable."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 1 << 20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TREEFOLD_", env_ignore_empty=True)

    host: str = Field("127.0.0.1", description="The address that `serve` listens on.")
    port: int = Field(8000, ge=0, le=65535, description="The port that `serve` listens on.")
    data_dir: Path = Field(Path("treefold-data"), description="Holds the database and the files.")
    database_url: str | None = Field(None, description="Default: SQLite in the data directory.")
    artifacts_url: str | None = Field(
        None, description="An fsspec URL. Default: the data directory."
    )
    api_processes: int = Field(1, ge=1, description="API processes that one `serve` starts.")
    cors_origins: str = Field(
        "", description="Origins that browsers may call from, comma-separated."
    )
    # Longer than proxies keep an idle connection.
    idle_seconds: int = Field(
        75, ge=1, description="A silent client's connection is closed after this."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="Of the log."
    )

    monitoring: bool = Field(True, description="Count what models are asked, and keep answers.")
    monitoring_days: float = Field(90, gt=0, le=36_500, description="How long counts are kept.")
    answer_days: float = Field(
        30, gt=0, le=36_500, description="How long answers with ids are kept."
    )
    webhook_hosts: str = Field("", description="Hosts that webhooks may go to, comma-separated.")

    dask_scheduler: str | None = Field(None, description="Spread each job over this Dask cluster.")
    workers: int = Field(2, ge=0, description="Jobs that one `serve` or `worker` runs at a time.")
    threads: int | None = Field(None, ge=1, description="Threads per job. Default: all cores.")
    lease_seconds: float = Field(10, gt=0, description="A silent worker loses its job after this.")
    max_attempts: int = Field(3, ge=1, description="Times a job may lose its process.")
    job_seconds: float = Field(6 * 3600, gt=0, description="How long one attempt at a job may run.")
    sweep_seconds: float = Field(3600, gt=0, description="Files that nothing owns go at this age.")

    max_queued_jobs: int = Field(1_000, ge=1, description="Jobs that may wait at one time.")
    max_job_bytes: int | None = Field(
        None, ge=1, description="A job's estimated memory. Default: 16 GiB, or all that there is."
    )
    max_candidates: int = Field(10_000, ge=1, description="Candidates in one search.")
    max_trees: int = Field(10_000, ge=1, description="Trees in one forest.")
    max_classes: int = Field(1_000, ge=2, le=65_535, description="Classes over a job's targets.")

    max_upload_bytes: int = Field(1024 * MIB, ge=1, description="Size of an uploaded file.")
    max_unpacked_bytes: int = Field(4096 * MIB, ge=1, description="Size of a file once unpacked.")
    max_columns: int = Field(20_000, ge=1, description="Columns in a dataset.")
    max_request_bytes: int = Field(64 * MIB, ge=1, description="Size of any other request body.")
    model_cache_bytes: int = Field(2048 * MIB, ge=0, description="Loaded models per API process.")

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, given: object) -> object:
        """Kubernetes sets TREEFOLD_PORT=tcp://... in every pod beside a Service named treefold."""
        if isinstance(given, str) and given.startswith("tcp://"):
            raise PydanticUseDefault
        return given
