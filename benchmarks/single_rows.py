"""Send a server single rows in turn, with wrk over 8 connections."""

import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

_SCRIPT = """
local requests, turn = {}, 0
function init(args)
  for body in io.lines(args[1]) do table.insert(requests, wrk.format("POST", nil, nil, body)) end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
"""


class Target(NamedTuple):
    url: str
    bodies: list[object]
    headers: dict[str, str] = {}


def load(target: Target, folder: Path, seconds: int) -> float:
    """Requests a second. A run in which any request failed counts for nothing."""
    script, bodies = folder / "requests.lua", folder / "bodies.jsonl"
    script.write_text(_SCRIPT)
    bodies.write_text("\n".join(map(json.dumps, target.bodies)))
    headers = {"Content-Type": "application/json", **target.headers}
    command = ["wrk", "--threads=1", "--connections=8", f"--duration={seconds}s", "--timeout=10s"]
    command += [f"--header={name}: {value}" for name, value in headers.items()]
    report = subprocess.check_output([*command, "-s", script, target.url, "--", bodies], text=True)
    rate = re.search(r"Requests/sec:\s*([\d.]+)", report)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"Requests to {target.url} failed:\n{report}")
    return float(rate[1])
