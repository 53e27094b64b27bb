"""What commands that work on the database share."""

from typing import TYPE_CHECKING, Any

from treefold.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from treefold.operations.context import Context
    from treefold.settings import Settings


def read_settings(**options: Any) -> "Settings":
    """Options that were given take the place of their environment variables."""
    from pydantic import ValidationError

    from treefold.settings import Settings

    given = {name: value for name, value in options.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        reasons = []
        for each in error.errors():
            name = str(each["loc"][0]) if each["loc"] else "*"
            source = f"--{name.replace('_', '-')}" if name in given else f"TREEFOLD_{name.upper()}"
            reasons.append(f"{source}: {each['msg']}.")
        raise InvalidInput("invalid_setting", " ".join(reasons)) from None


def open_context(**options: Any) -> "Context":
    """Read the settings, set up the log and migrate the database."""
    from alembic.util import CommandError
    from sqlalchemy.exc import SQLAlchemyError

    from treefold import logs
    from treefold.operations.context import Context
    from treefold.store.migrating import migrate

    settings = read_settings(**options)
    logs.set_up(settings.log_level)
    try:
        context = Context(settings)
        migrate(context.database)
    except (SQLAlchemyError, CommandError, ImportError, ValueError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise Unavailable(
            "storage_unusable",
            f"The database or the file store cannot be opened: {reason}. Check "
            "TREEFOLD_DATA_DIR, TREEFOLD_DATABASE_URL and TREEFOLD_ARTIFACTS_URL.",
        ) from error
    return context
