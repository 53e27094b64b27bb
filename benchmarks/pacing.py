"""Send requests at a steady rate, and state how long they took."""

import asyncio
import time

import numpy as np

from benchmarks.measuring import Line

GIVE_UP_SECONDS = 30


def latency_line(work: str, seconds: list[float], notes: str) -> Line:
    median, p99, worst = np.percentile(seconds, [50, 99, 100]) * 1000
    summary = f"{len(seconds):,} requests, median {median:.2f} ms, worst {worst:.0f} ms"
    return Line(work, p99, unit="ms", notes=summary + notes)


def raw_request(key: str, line: str, body: str) -> bytes:
    return (
        f"{line} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


async def paced(port: int, request: bytes, rate: int, delay: float, seconds: int) -> list[float]:
    """Each request is timed from when it was due, so a stall counts for all that it holds up."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    began, times = time.perf_counter() + 0.2 + delay, []
    for number in range(rate * seconds):
        due = began + number / rate
        await asyncio.sleep(due - time.perf_counter())
        writer.write(request)
        async with asyncio.timeout(due + GIVE_UP_SECONDS - time.perf_counter()):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        times.append(time.perf_counter() - due)
        if not head.startswith(b"http/1.1 200"):
            raise RuntimeError(body.decode())
    writer.close()
    await writer.wait_closed()
    return times
