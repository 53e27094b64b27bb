"""A real S3 server on loopback: SeaweedFS, whose `weed` must be on the PATH."""

import json
import secrets
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from tests.support.waiting import eventually, free_port, is_listening


class Bucket(NamedTuple):
    url: str
    process: subprocess.Popen


@contextmanager
def s3_server(folder):
    """Sets the AWS_* variables, for this process and those it starts."""
    from treefold.store.files.s3 import TimedS3

    key, secret = secrets.token_hex(8), secrets.token_hex(16)
    user = {"name": "tests", "credentials": [{"accessKey": key, "secretKey": secret}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    options = ports | {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
        "volume.minFreeSpace": "100MiB",
        "filer.disableDirListing": "true",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
    }
    command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
    with (
        pytest.MonkeyPatch.context() as patch,
        (folder / "weed.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
        patch.setenv("AWS_ACCESS_KEY_ID", key)
        patch.setenv("AWS_SECRET_ACCESS_KEY", secret)
        patch.setenv("no_proxy", "127.0.0.1")
        TimedS3.clear_instance_cache()  # Each instance keeps the address it first saw.
        try:
            eventually(lambda: process.poll() is not None or is_listening(ports["s3.port"]))
            assert process.poll() is None, (folder / "weed.log").read_text()
            TimedS3().mkdir("treefold")
            yield Bucket("s3://treefold/artifacts", process)
        finally:
            process.kill()
