"""Check a JSON body against its shape. This imports little, so a child that runs it starts quickly."""

import json

from pydantic import BaseModel, ValidationError

from treefold.errors import InvalidInput
from treefold.schemas.common import explain_invalid


def check_json(shape: type[BaseModel], body: bytes) -> None:
    """Raises what the route would, by the same parser."""
    try:
        shape.model_validate(json.loads(body))
    except ValidationError as error:
        raise explain_invalid(error.errors(include_url=False)) from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput("invalid_json", f"The body is not valid JSON: {error}.") from None
