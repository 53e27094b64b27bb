"""Close connections whose client has gone quiet. Uvicorn does so only between two requests."""

import asyncio
from time import monotonic

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MOST_HEADER_BYTES = 1 << 20


class WatchedConnection(HttpToolsProtocol):
    """Headers must be whole in time. A body, in either direction, must only keep moving."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._moved_at, self._n_unsent = monotonic(), 0
        self._n_header_bytes: int | None = None

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._n_header_bytes = 0

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._moved_at, self._n_header_bytes = monotonic(), None

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._moved_at = monotonic()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._moved_at = monotonic()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._n_header_bytes is not None:
            self._n_header_bytes += len(data)
            if self._n_header_bytes > _MOST_HEADER_BYTES and not self.transport.is_closing():
                self.send_400_response("The request's headers are too long.")
        elif self.cycle and not self.cycle.response_complete:
            self._moved_at = monotonic()

    def close_if_quiet_for(self, seconds: float) -> None:
        n_unsent = self.transport.get_write_buffer_size()
        if n_unsent < self._n_unsent or not (n_unsent or self._awaits_input()):
            self._moved_at = monotonic()
        self._n_unsent = n_unsent
        if monotonic() - self._moved_at > seconds:
            self.transport.abort()

    def _awaits_input(self) -> bool:
        """Time that the service itself takes is not held against the client."""
        cycle = self.cycle
        if self.flow.read_paused:
            return False
        if cycle is None or cycle.response_complete:
            return True
        return cycle.more_body and not cycle.waiting_for_100_continue
