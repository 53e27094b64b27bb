"""The service as one command runs it: for one caller, and for that caller's jobs alone."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import httpx

from treefold.api.job_waiter import JobWaiter
from treefold.api.middleware.key_cache import KeyCache
from treefold.client.client import Client
from treefold.operations.access.keys import ALL_SCOPES, Caller, Keyring, digest_of
from treefold.operations.context import Context
from treefold.server.http_server import Server, build_application
from treefold.worker.job_process import JobProcess
from treefold.worker.supervisor import Supervisor

# A child takes longer to start than a file of this size takes to read, but Ctrl-C can end it.
_SMALL_FILE_BYTES = 2 << 20


@contextmanager
def embedded_service(context: Context, job_process: JobProcess | None) -> Iterator[Client]:
    """It listens on a free loopback port, and lets in only a key that never leaves this process.

    Whoever can open the data directory needs none of its keys, and nobody else gains a way in.
    """
    key, awaited = secrets.token_hex(32), set[str]()
    caller = Caller("", "this command", frozenset(ALL_SCOPES))
    keys = KeyCache(partial(Keyring, True, {digest_of(key.encode()): caller}, {}))
    with ExitStack() as running:
        if job_process:
            supervisor = Supervisor(context, job_process, only=awaited)
            supervisor.start()
            running.callback(supervisor.stop)
        listener = running.enter_context(socket.create_server(("127.0.0.1", 0)))
        app = build_application(context, keys, JobWaiter(context, on_wait=awaited.add))
        server = Server(app, small_upload_bytes=_SMALL_FILE_BYTES)
        thread = threading.Thread(target=server.run, args=([listener.dup()],), daemon=True)
        thread.start()
        running.callback(thread.join)
        running.callback(setattr, server, "should_exit", True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # It speaks no TLS, and certificates are slow to load.
        transport = httpx.HTTPTransport(verify=False)
        yield running.enter_context(
            Client(url, api_key=key, timeout=None, retries=0, transport=transport)
        )
