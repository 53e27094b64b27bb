"""One method for each thing that the service does."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import quote

import httpx
import orjson

from treefold.client.connection import Connection, Destination
from treefold.client.predicting import predict_frame
from treefold.client.uploading import Source, upload_form
from treefold.client.waiting import wait_for
from treefold.errors import Conflict, InvalidInput
from treefold.schemas.batches import BatchFormat
from treefold.schemas.datasets import Dataset, DatasetSummary
from treefold.schemas.explanations import Effect, Explanations, NodeSplits, TreeView
from treefold.schemas.jobs import Job
from treefold.schemas.keys import ApiKey, KeyScope, NewApiKey
from treefold.schemas.models import ExportFormat, ModelDetails, ModelSummary, Predictions
from treefold.schemas.monitoring import Monitoring, RecordedOutcomes
from treefold.schemas.profiles import Histograms, Profile
from treefold.schemas.registry import AliasMove, PromotedModel, Pruned
from treefold.schemas.reports import Report
from treefold.schemas.results import Candidate
from treefold.schemas.webhooks import Delivery, NewWebhook, Webhook

if TYPE_CHECKING:
    import pandas as pd

DatasetRef = str | DatasetSummary
JobRef = str | Job
ModelRef = str | ModelSummary | Job
Rows = Iterable[Mapping[str, Any]]


class Client:
    """Talks to a Treefold service, by default the one at TREEFOLD_URL, with TREEFOLD_API_KEY.

    Further keywords of a method are the fields or query options of its route. `timeout` is the
    seconds that the service may stay silent, and `retries` how often an outage is tried again.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        timeout: float | None = 300,
        retries: int = 3,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        url = url or os.environ.get("TREEFOLD_URL") or "http://127.0.0.1:8000"
        api_key = os.environ.get("TREEFOLD_API_KEY") if api_key is None else api_key
        self._connection = Connection(url, api_key, timeout, retries, transport)
        self._ask, self._collect = self._connection.ask, self._connection.collect
        self._longest_wait = (timeout or math.inf) / 2

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def request(
        self, method: str, path: str, *, json: Any = None, params: Mapping[str, Any] = {}
    ) -> httpx.Response:
        """Any route, such as `/health/ready`, with the same key, retries and errors."""
        return self._connection.send(method.upper(), path, body=json, query=params)

    def upload(self, source: Source, **options: Any) -> Dataset:
        """Store a path, an open file, a file's bytes or a DataFrame."""
        with upload_form(source, options) as form:
            return self._ask(Dataset, "POST", "/v1/datasets", **form)

    def datasets(self, *, limit: int | None = None, **filters: Any) -> list[DatasetSummary]:
        return self._collect(DatasetSummary, "/v1/datasets", limit, **filters)

    def dataset(self, dataset: DatasetRef) -> Dataset:
        return self._ask(Dataset, "GET", _dataset(dataset))

    def rows(
        self, dataset: DatasetRef, *, limit: int | None = None, offset: int = 0
    ) -> "pd.DataFrame":
        """The rows as the service read them, indexed by their number."""
        from treefold.client.frames import from_rows

        rows = self._collect(dict[str, Any], f"{_dataset(dataset)}/rows", limit, offset=offset)
        return from_rows(rows, self.dataset(dataset).columns, offset)

    def profile(self, dataset: DatasetRef, **options: Any) -> Profile:
        return self._ask(Profile, "GET", f"{_dataset(dataset)}/profile", query=options)

    def histograms(self, dataset: DatasetRef, target: str, **options: Any) -> Histograms:
        query = {"target": target, **options}
        return self._ask(Histograms, "GET", f"{_dataset(dataset)}/histograms", query=query)

    def reread(self, dataset: DatasetRef, **options: Any) -> Dataset:
        """A new dataset from the same bytes, read with other options."""
        return self._ask(Dataset, "POST", f"{_dataset(dataset)}/reread", body=options)

    def delete_dataset(self, dataset: DatasetRef) -> None:
        self.request("DELETE", _dataset(dataset))

    def search(self, dataset: DatasetRef, target: str | Sequence[str], **fields: Any) -> Job:
        """Start a cross-validated grid search."""
        return self._submit("/v1/searches", dataset, target=target, **fields)

    def train(self, dataset: DatasetRef, target: str | Sequence[str], **fields: Any) -> Job:
        """Start fitting one model."""
        return self._submit("/v1/trainings", dataset, target=target, **fields)

    def retrain(self, model: ModelRef, dataset: DatasetRef, **fields: Any) -> Job:
        """Start the model's request again on other rows, as its next version."""
        return self._submit(f"{_model(model)}/retrain", dataset, **fields)

    def evaluate(self, model: ModelRef, dataset: DatasetRef, **fields: Any) -> Job:
        """Start scoring the model on labelled rows."""
        return self._submit(f"{_model(model)}/evaluations", dataset, **fields)

    def batch(self, model: ModelRef, dataset: DatasetRef, **fields: Any) -> Job:
        """Start predicting a whole dataset."""
        return self._submit(f"{_model(model)}/batches", dataset, **fields)

    def _submit(self, path: str, dataset: DatasetRef, **fields: Any) -> Job:
        return self._ask(Job, "POST", path, body={"dataset_id": _id_of(dataset), **fields})

    def jobs(self, *, limit: int | None = None, **filters: Any) -> list[Job]:
        return self._collect(Job, "/v1/jobs", limit, **filters)

    def job(self, job: JobRef, *, wait: float | None = None) -> Job:
        """The job as it is now, or as soon as it ends within `wait` seconds."""
        return self._ask(Job, "GET", _job(job), query={"wait": wait})

    def wait(
        self, job: JobRef, *, timeout: float | None = None, progress: bool | None = None
    ) -> Job:
        """The job once it has succeeded. Raises JobFailed, or TimeoutError while it runs on.

        By default the progress bar shows in terminals and notebooks.
        """
        return wait_for(
            lambda wait: self.job(job, wait=wait), timeout, progress, self._longest_wait
        )

    def cancel(self, job: JobRef) -> Job:
        return self._ask(Job, "POST", f"{_job(job)}/cancel")

    def delete_job(self, job: JobRef) -> None:
        self.request("DELETE", _job(job))

    def prune_jobs(self, **fields: Any) -> Pruned:
        """Delete the jobs that ended over `older_than_days` ago."""
        return self._ask(Pruned, "POST", "/v1/jobs/prune", body=fields)

    def leaderboard(self, job: JobRef, *, limit: int | None = None) -> list[Candidate]:
        """A search's candidates, best first."""
        return self._collect(Candidate, f"{_job(job)}/candidates", limit)

    def candidates(self, job: JobRef, *, limit: int | None = None) -> "pd.DataFrame":
        """The leaderboard, with a column for each parameter."""
        from treefold.client.frames import from_candidates

        return from_candidates(self.leaderboard(job, limit=limit))

    def download_batch(self, job: JobRef, to: Destination, *, format: BatchFormat = "csv") -> None:
        self._connection.download(f"{_job(job)}/download", to, format=format)

    def models(self, *, limit: int | None = None, **filters: Any) -> list[ModelSummary]:
        return self._collect(ModelSummary, "/v1/models", limit, **filters)

    def model(self, model: ModelRef) -> ModelDetails:
        return self._ask(ModelDetails, "GET", _model(model))

    def report(self, model: ModelRef) -> Report:
        return self._ask(Report, "GET", f"{_model(model)}/report")

    def describe(
        self,
        model: ModelRef,
        description: str | None = None,
        *,
        tags: Mapping[str, str | None] = {},
    ) -> ModelSummary:
        """Set the version's description, and add to its tags. A tag of None is removed."""
        body = {"description": description, "tags": tags}
        return self._ask(ModelSummary, "PATCH", _model(model), body=body)

    def promote(
        self, model: ModelRef, alias: str = "current", *, force: bool = False
    ) -> PromotedModel:
        """Point an alias of the model's name at this version. See the answer's `warnings`."""
        found = model if isinstance(model, ModelSummary) else self.model(model)
        body = {"version": found.version, "force": force}
        return self._ask(PromotedModel, "PUT", _alias(found.name, alias), body=body)

    def rollback(self, name: str, alias: str = "current", *, force: bool = False) -> PromotedModel:
        """Undo the alias's last move."""
        path = f"{_alias(name, alias)}/rollback"
        return self._ask(PromotedModel, "POST", path, body={"force": force})

    def history(
        self, name: str, alias: str = "current", *, limit: int | None = None
    ) -> list[AliasMove]:
        return self._collect(AliasMove, f"{_alias(name, alias)}/history", limit)

    def delete_alias(self, name: str, alias: str) -> None:
        self.request("DELETE", _alias(name, alias))

    def prune_models(self, name: str | None = None, **fields: Any) -> Pruned:
        """Delete old versions that have no alias, of one name or of all."""
        return self._ask(Pruned, "POST", "/v1/models/prune", body={"name": name, **fields})

    def delete_model(self, model: ModelRef) -> None:
        self.request("DELETE", _model(model))

    def download_model(
        self, model: ModelRef, to: Destination, *, format: ExportFormat = "joblib"
    ) -> None:
        self._connection.download(f"{_model(model)}/download", to, format=format)

    def import_model(
        self, source: str | os.PathLike[str] | bytes, name: str | None = None
    ) -> ModelDetails:
        """Add a file that was downloaded as `portable`, as the next version of its name or of `name`."""
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        return self._ask(ModelDetails, "POST", "/v1/models", content=content, query={"name": name})

    def predict(
        self,
        model: ModelRef,
        frame: "pd.DataFrame",
        *,
        probabilities: bool = True,
        threshold: float | None = None,
        interval: float | None = None,
    ) -> "pd.DataFrame":
        """`prediction` and each `probability_<label>`, under the frame's own index."""

        query = {"probabilities": probabilities, "threshold": threshold, "interval": interval}

        def send(ref: str, parquet: bytes) -> dict[str, Any]:
            file = {
                "content": parquet,
                "headers": {"Content-Type": "application/vnd.apache.parquet"},
            }
            path = f"{_model(ref)}/predict"
            return orjson.loads(self._connection.send("POST", path, query=query, **file).content)

        return predict_frame(send, _ref_of(model), frame)

    def predict_rows(
        self,
        model: ModelRef,
        rows: "Rows | pd.DataFrame",
        *,
        ids: Iterable[str | int] | None = None,
        probabilities: bool = True,
        threshold: float | None = None,
        interval: float | None = None,
    ) -> Predictions:
        """One request for a few rows. With `ids`, the answers are kept for `outcomes`."""
        body = {"rows": _as_rows(rows)} | ({} if ids is None else {"ids": ids})
        query = {"probabilities": probabilities, "threshold": threshold, "interval": interval}
        return self._ask(Predictions, "POST", f"{_model(model)}/predict", body=body, query=query)

    def outcomes(
        self,
        model: ModelRef,
        ids: Iterable[str | int] | None = None,
        values: "Iterable[Any] | pd.DataFrame" = (),
        **fields: Any,
    ) -> RecordedOutcomes:
        """Say what really happened to the rows with these ids, or to those in `dataset_id`."""
        body = fields if ids is None else {"ids": ids, "values": _as_rows(values), **fields}
        return self._ask(RecordedOutcomes, "POST", f"{_model(model)}/outcomes", body=body)

    def monitoring(self, model: ModelRef, **period: Any) -> Monitoring:
        """Volume, drift and live scores, for the last `days` or from `since` to `until`."""
        return self._ask(Monitoring, "GET", f"{_model(model)}/monitoring", query=period)

    def explain(self, model: ModelRef, rows: "Rows | pd.DataFrame", **fields: Any) -> Explanations:
        """Each feature's contribution to each row's answer."""
        body = {"rows": _as_rows(rows), **fields}
        return self._ask(Explanations, "POST", f"{_model(model)}/explain", body=body)

    def effects(self, model: ModelRef, feature: str) -> Effect:
        """Partial dependence: the mean prediction at each of the feature's values."""
        return self._ask(Effect, "GET", f"{_model(model)}/effects", query={"feature": feature})

    def tree(self, model: ModelRef, **options: Any) -> TreeView:
        return self._ask(TreeView, "GET", f"{_model(model)}/tree", query=options)

    def draw(
        self, model: ModelRef, format: Literal["rules", "dot", "svg"] = "rules", **options: Any
    ) -> str:
        query = {"format": format, **options}
        return self.request("GET", f"{_model(model)}/tree", params=query).text

    def splits(self, model: ModelRef, node: int = 0) -> NodeSplits:
        """Each feature's best split at a node of a single tree."""
        return self._ask(NodeSplits, "GET", f"{_model(model)}/tree/nodes/{node:d}/splits")

    def create_webhook(self, url: str, events: Iterable[str] | None = None) -> NewWebhook:
        """By default for every event. Only this answer has the secret."""
        body = {"url": url} if events is None else {"url": url, "events": events}
        return self._ask(NewWebhook, "POST", "/v1/webhooks", body=body)

    def webhooks(self) -> list[Webhook]:
        return self._collect(Webhook, "/v1/webhooks", None)

    def deliveries(
        self, webhook: str | Webhook, *, limit: int | None = None, **filters: Any
    ) -> list[Delivery]:
        path = f"/v1/webhooks/{_step(_id_of(webhook))}/deliveries"
        return self._collect(Delivery, path, limit, **filters)

    def delete_webhook(self, webhook: str | Webhook) -> None:
        self.request("DELETE", f"/v1/webhooks/{_step(_id_of(webhook))}")

    def create_key(self, scopes: Iterable[KeyScope], **fields: Any) -> NewApiKey:
        return self._ask(NewApiKey, "POST", "/v1/keys", body={"scopes": scopes, **fields})

    def keys(self) -> list[ApiKey]:
        return self._collect(ApiKey, "/v1/keys", None)

    def revoke_key(self, key: str | ApiKey) -> None:
        self.request("DELETE", f"/v1/keys/{_step(_id_of(key))}")


def _as_rows(rows: Any) -> Any:
    if not hasattr(rows, "columns"):
        return rows
    from treefold.client.frames import to_rows

    return to_rows(rows)


def _id_of(thing: str | DatasetSummary | Job | ModelSummary | ApiKey | Webhook) -> str:
    if not isinstance(found := getattr(thing, "id", thing), str):
        hint = " Pass it to `upload` first." if hasattr(thing, "columns") else ""
        raise InvalidInput("invalid_id", f"A {type(thing).__name__} is not an id.{hint}")
    return found


def _ref_of(model: ModelRef) -> str:
    if not isinstance(model, Job):
        return _id_of(model)
    if model.model_id is None:
        raise Conflict("no_model", f"Job {model.id} has no model. Pass what `wait` returns.")
    return model.model_id


def _step(name: str) -> str:
    """One step of a path. A slash, or dots alone, would lead to another route."""
    if not name.strip(".") or "/" in name or not name.isprintable():
        raise InvalidInput("invalid_id", f"{name!r} is not an id or a name.")
    return quote(name, safe="@")


def _dataset(dataset: DatasetRef) -> str:
    return f"/v1/datasets/{_step(_id_of(dataset))}"


def _job(job: JobRef) -> str:
    return f"/v1/jobs/{_step(_id_of(job))}"


def _model(model: ModelRef) -> str:
    return f"/v1/models/{_step(_ref_of(model))}"


def _alias(name: str, alias: str) -> str:
    return f"{_model(name)}/aliases/{_step(alias)}"
