"""A service that needs keys."""

import httpx

from tests.support.service import Service
from treefold.operations.access.keys import create_key
from treefold.operations.context import Context
from treefold.schemas.keys import KeyRequest
from treefold.store.migrating import migrate

FRIEND = "https://friend.example"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def refusal(response):
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]


class LockedService(Service):
    """Its own client holds an admin key."""

    def __init__(self, data_dir, **settings):
        super().__init__(data_dir, **settings)
        self.context = Context(self.settings)
        migrate(self.context.database)
        self.key = self.make_key("admin").key
        self.http.headers.update(bearer(self.key))

    def __exit__(self, *error):
        self.context.database.close()
        super().__exit__(*error)

    def make_key(self, *scopes):
        """Behind the service's back, as the command does."""
        return create_key(self.context, KeyRequest(scopes=scopes))

    def stranger(self, **options):
        """Has no key. Each request opens a connection, and so may meet any API process."""
        limits = httpx.Limits(max_keepalive_connections=0)
        return httpx.Client(
            base_url=self.url, limits=limits, timeout=60, trust_env=False, verify=False, **options
        )
