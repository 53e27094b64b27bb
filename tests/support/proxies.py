"""Real nginx and PgBouncer processes on loopback, from Debian's packages."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import make_url

from tests.support.waiting import eventually, free_port, is_listening

_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{ listen 127.0.0.1:{port}{tls}; {location} }}
}}
"""
_TLS = " ssl; ssl_certificate tls.pem; ssl_certificate_key tls.pem"
_PGBOUNCER = """
[databases]
* = host={url.host} port={url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


@contextmanager
def _running(command, files, port):
    program = shutil.which(command[0], path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, f"These tests need {command[0]}: apt-get install {command[0]}"
    user = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root.
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_text(content)
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen([program, *command[1:]], cwd=folder, user=user) as process:
            try:
                eventually(lambda: process.poll() is not None or is_listening(port))
                assert process.poll() is None, f"{program} ended while starting"
                yield
            finally:
                process.kill()


@contextmanager
def nginx(location, certificate=None):
    """Gives its URL. With a `self_signed` certificate, it speaks only HTTPS."""
    port = free_port()
    config = _NGINX.format(port=port, tls=_TLS if certificate else "", location=location)
    files = {"nginx.conf": config, "tls.pem": certificate or ""}
    with _running(["nginx", "-p", ".", "-c", "nginx.conf"], files, port):
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{port}"


def self_signed():
    """A private key and a certificate for 127.0.0.1, as one PEM text."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout /dev/stdout"
    command += " -addext subjectAltName=IP:127.0.0.1"
    return subprocess.run(command.split(), capture_output=True, text=True, check=True).stdout


@contextmanager
def pgbouncer(database_url):
    """Gives the URL of the same database through it."""
    url, port = make_url(database_url), free_port()
    files = {
        "pgbouncer.ini": _PGBOUNCER.format(url=url, port=port),
        "users": f'"{url.username}" "{url.password}"\n',
    }
    with _running(["pgbouncer", "pgbouncer.ini"], files, port):
        yield url.set(port=port).render_as_string(hide_password=False)
