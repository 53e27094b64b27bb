"""Prometheus metrics. Requests are counted by each process, and the rest in the database."""

import os
from collections.abc import Iterator
from functools import cache

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Histogram, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from treefold.api.dependencies import AppContext
from treefold.operations.upkeep.service_counts import Counts, count_stored

router = APIRouter(tags=["health"])

_LABELS = ("method", "route", "status")
_DURATIONS = Histogram(
    "treefold_http_request_duration_seconds",
    "Time from a request's head to the end of its answer.",
    _LABELS,
    registry=None,
    buckets=(0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60),
)


@cache
def durations_of(method: str, route: str, status: int) -> Histogram:
    return _DURATIONS.labels(method, route, status)


class _Scrape(Collector):
    def __init__(self, counts: Counts) -> None:
        self._counts = counts

    def collect(self) -> Iterator[Metric]:
        yield from _request_metrics()
        jobs = GaugeMetricFamily("treefold_jobs", "Jobs in the database.", labels=["kind", "state"])
        for labels, count in self._counts.jobs.items():
            jobs.add_metric(labels, count)
        yield jobs
        yield GaugeMetricFamily(
            "treefold_queue_wait_seconds",
            "Age of the oldest queued job.",
            self._counts.longest_wait_seconds,
        )
        yield GaugeMetricFamily("treefold_datasets", "Datasets stored.", self._counts.n_datasets)
        yield GaugeMetricFamily("treefold_models", "Model versions stored.", self._counts.n_models)
        predictions = CounterMetricFamily(
            "treefold_predictions", "Rows predicted.", labels=["model"]
        )
        drifted = GaugeMetricFamily(
            "treefold_drifted_features",
            "Features that drifted over the last day.",
            labels=["model"],
        )
        for family, by_name in (
            (predictions, self._counts.n_predictions),
            (drifted, self._counts.n_drifted_features),
        ):
            for name, count in by_name.items():
                family.add_metric([name], count)
            yield family


def _request_metrics() -> Iterator[Metric]:
    is_shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
    # Derived from the histogram, which spares every request a second update.
    total = CounterMetricFamily("treefold_http_requests", "Requests answered.", labels=_LABELS)
    for metric in (MultiProcessCollector(None) if is_shared else _DURATIONS).collect():
        for sample in metric.samples:
            if sample.name == "treefold_http_request_duration_seconds_count":
                total.add_metric([sample.labels[name] for name in _LABELS], sample.value)
        yield metric
    yield total


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(context: AppContext) -> PlainTextResponse:
    """Prometheus's text format. Requests are summed over the API processes of this `serve`."""
    text = generate_latest(_Scrape(count_stored(context)))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
