"""S3 that gives up on a server which has stalled."""

import asyncio
from typing import Any

from s3fs import S3FileSystem

SECONDS_PER_CALL = 15
_SLOWEST_BYTES_PER_SECOND = 1 << 20
_PART_BYTES = 5 << 20  # The least that S3 takes, since a stall is noticed a part at a time.


class S3Stalled(Exception):
    """Not a TimeoutError, after which s3fs would try again, five times at each of two levels."""


class TimedS3(S3FileSystem):
    """botocore's time limits cover connecting and receiving, but not sending a body."""

    def __init__(self, **options: Any) -> None:
        # s3fs retries by itself, and with botocore's retries on top an outage takes minutes to show.
        retries = {"total_max_attempts": 2, "mode": "standard"}
        config = {"retries": retries, "read_timeout": SECONDS_PER_CALL / 2}
        super().__init__(**{"config_kwargs": config, "max_concurrency": 4} | options)

    async def _put_file(self, *arguments: Any, **named: Any) -> None:
        await super()._put_file(*arguments, **{"chunksize": _PART_BYTES} | named)

    async def _call_s3(self, method: str, *arguments: Any, **named: Any) -> Any:
        seconds = SECONDS_PER_CALL + len(named.get("Body", b"")) / _SLOWEST_BYTES_PER_SECOND
        try:
            async with asyncio.timeout(seconds):
                return await super()._call_s3(method, *arguments, **named)
        except TimeoutError:
            raise S3Stalled(f"no answer in {seconds:.0f} s") from None
