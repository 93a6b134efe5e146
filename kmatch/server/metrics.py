"""What Prometheus is told. Labels come from the server's routes and paths, never from a request."""

import os
from collections.abc import Iterator

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.responses import Response

from kmatch.server.catalogue import Catalogue

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that names where workers keep their counts, for any one of them to add up."""

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics(Collector):
    """Requests by route and status, and the state of each model and index."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._registry = catalogue, prometheus.CollectorRegistry()
        self._seconds = prometheus.Histogram(
            "kmatch_request_duration_seconds",
            "Time from a request's headers to its answer.",
            ["route", "status"],
            registry=None,
            buckets=_BUCKETS,
        )
        self._registry.register(self)
        if SHARED_FOLDER in os.environ:
            MultiProcessCollector(self._registry)
        else:
            self._registry.register(self._seconds)

    def observe(self, route: str, status: int, seconds: float) -> None:
        """Counts one request."""
        self._seconds.labels(route, status).observe(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        versions = GaugeMetricFamily("kmatch_model_version", "The version served.", labels=["name"])
        for model in self._catalogue.models.values():
            versions.add_metric([model.name], model.current[0].number)
        stale = GaugeMetricFamily(
            "kmatch_reload_failed", "1 while the newest files do not load.", labels=["name"]
        )
        for source in self._catalogue.sources:
            stale.add_metric([source.name], bool(source.failures))
        yield from (versions, stale)

    def answer(self) -> Response:
        """`GET /metrics`."""
        text = prometheus.generate_latest(self._registry)
        return Response(text, media_type="text/plain; version=0.0.4")
