"""A real Postgres server on loopback, from Debian's `postgresql` or from the PATH."""

import atexit
import os
import secrets
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.support.waiting import free_port

# Postgres refuses to run as root.
_USER = "postgres" if os.name == "posix" and os.geteuid() == 0 else None


def _programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
    assert found[-1], "These tests need Postgres: apt-get install postgresql"
    return Path(found[-1]).parent


class Postgres:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="treefold-postgres-"))
        self._port, self._password = free_port(), secrets.token_hex(12)
        (self._folder / "password").write_text(self._password)
        if _USER:
            shutil.chown(self._folder, _USER)
        options = "--username=treefold --pwfile=password --auth=scram-sha-256 --encoding=UTF8"
        self._run("initdb", *options.split(), "--no-sync")
        with (self._folder / "data" / "postgresql.conf").open("a") as file:
            print(f"listen_addresses='127.0.0.1'\nport={self._port}", file=file)
            print("unix_socket_directories=''", file=file)

    def _run(self, program, *arguments):
        command = [_programs() / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=_USER, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "--log=log")

    def stop(self):
        """As in a crash: nothing is flushed, and the next start has to recover."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def new_database(self):
        """The URL of an empty database."""
        import psycopg

        server = f"postgresql://treefold:{self._password}@127.0.0.1:{self._port}"
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@cache
def shared_postgres():
    server = Postgres()
    atexit.register(server.__exit__)
    server.start()
    return server
