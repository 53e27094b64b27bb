"""API keys."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from treefold.schemas.common import Request, Response

KeyScope = Literal["predict", "read", "write", "admin"]


class KeyRequest(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "notebook", "scopes": ["admin"]}]}
    )

    name: str = Field(
        "unnamed",
        min_length=1,
        max_length=100,
        pattern=r"^[^\x00-\x1f\x7f-\x9f]*$",
        description="Who or what uses the key.",
    )
    scopes: list[KeyScope] = Field(min_length=1, description="Only `admin` includes the others.")


class ApiKey(Response):
    id: str
    name: str
    scopes: list[KeyScope]
    created_at: datetime
    revoked_at: datetime | None


class NewApiKey(ApiKey):
    key: str = Field(description="The bearer token. It is shown this once.")
