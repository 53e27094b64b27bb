"""The Python client. pandas and pyarrow are loaded only once a DataFrame is in play."""

from treefold.client.client import Client
from treefold.client.predicting import ServiceWarning
from treefold.client.waiting import JobFailed

__all__ = ["Client", "JobFailed", "ServiceWarning"]
