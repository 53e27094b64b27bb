"""A webhook's receiver on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from tests.support.waiting import eventually


class Receiver:
    """Answers with each of `statuses` in turn, and then with 204."""

    def __init__(self, *statuses, location=None):
        self.requests, self.statuses, self.n_connections = [], list(statuses), 0
        self.may_answer = threading.Event()
        self.may_answer.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def setup(self):
                receiver.n_connections += 1
                super().setup()

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.requests.append((body, dict(self.headers)))
                receiver.may_answer.wait(60)
                self.send_response(receiver.statuses.pop(0) if receiver.statuses else 204)
                if location:
                    self.send_header("Location", location)
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}/events"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.may_answer.set()
        self._server.shutdown()
        self._server.server_close()

    def events(self, secret):
        """Raises if the reference library rejects a signature."""
        return [Webhook(secret).verify(body, headers) for body, headers in list(self.requests)]

    def wait_for(self, secret, event, **data):
        def found():
            alike = (each for each in self.events(secret) if each["type"] == event)
            return next(
                (each["data"] for each in alike if data.items() <= each["data"].items()), None
            )

        return eventually(found)
