"""The service as one command runs it: for one caller, and for that caller's jobs alone."""

import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import httpx

from treefold.api.callers import KeyringCopy
from treefold.cli.serving import Server
from treefold.client import Client
from treefold.operations.context import Context, Part
from treefold.operations.converter import Converters
from treefold.operations.keys import Caller, Keyring, digest_of
from treefold.schemas.datasets import ReadOptions
from treefold.schemas.keys import KeyScope
from treefold.worker.supervisor import Supervisor
from treefold.worker.trainer import Trainer

if TYPE_CHECKING:
    from treefold.tables.stored import Converted

_SMALL_FILE_BYTES = 2 << 20
_JOB_PATH = re.compile(r"/v1/jobs/(\w+)")


@contextmanager
def private_service(opened: Context, trainer: Trainer | None) -> Iterator[Client]:
    """It listens on a free loopback port, and lets in only a key that never leaves this process.

    Whoever can open the data directory needs none of its keys, and nobody else gains a way in.
    """
    key = secrets.token_hex(32)
    context = _CommandContext(opened, key)
    with ExitStack() as running:
        awaited: set[str] = set()
        if trainer:
            supervisor = Supervisor(context, trainer, only=awaited)
            supervisor.start()
            running.callback(supervisor.stop)
        listener = running.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = Server(context)
        thread = threading.Thread(target=server.run, args=([listener.dup()],), daemon=True)
        thread.start()
        running.callback(thread.join)
        running.callback(setattr, server, "should_exit", True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        transport = _NotingTransport(awaited)
        yield running.enter_context(
            Client(url, api_key=key, timeout=None, retries=0, transport=transport)
        )


class _OneKey(KeyringCopy):
    def __init__(self, key: str) -> None:
        caller = Caller("", "this command", frozenset(get_args(KeyScope)))
        self.keyring = Keyring(True, {digest_of(key.encode()): caller}, {})

    @property
    def is_stale(self) -> bool:
        return False

    async def refresh(self) -> None:
        """There is nothing newer to read."""


class _LateConverters(Converters):
    """A child takes longer to start than a small file takes to read, but Ctrl-C can end it."""

    def start(self) -> None:
        """Not until a large file comes."""

    def convert(self, upload: Path, folder: Path, options: ReadOptions) -> "Converted":
        if not self._is_started and upload.stat().st_size > _SMALL_FILE_BYTES:
            super().start()
        return super().convert(upload, folder, options)


class _CommandContext(Context):
    def __init__(self, opened: Context, key: str) -> None:
        vars(self).update(vars(opened))
        self._own: dict[Any, Any] = {KeyringCopy: _OneKey(key), Converters: _LateConverters(self)}

    def part(self, make: Callable[[Context], Part]) -> Part:
        return self._own.get(make) or super().part(make)


class _NotingTransport(httpx.HTTPTransport):
    """Notes the jobs that the command waits for."""

    def __init__(self, awaited: set[str]) -> None:
        super().__init__(verify=False)  # It speaks no TLS, and certificates are slow to load.
        self._awaited = awaited

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if "wait" in request.url.params and (job := _JOB_PATH.fullmatch(request.url.path)):
            self._awaited.add(job[1])
        return super().handle_request(request)
