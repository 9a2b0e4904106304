"""What the server tells Prometheus."""

import os
from functools import cache, partial

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

# Where several workers pool their figures. prometheus_client reads it as it is imported.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    """One app's counters. No label holds anything that a client chose."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter(
            "lreap_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        seconds = Histogram(
            "lreap_request_seconds",
            "Time to answer.",
            ["route"],
            registry=registry,
            buckets=_BUCKETS,
        )
        # Looking up labels costs more than counting.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._swaps = Counter(
            "lreap_model_swaps", "New model files met.", ["result"], registry=registry
        )
        for result in ("switched", "refused"):
            self._swaps.labels(result)
        self.model_loaded = Gauge(
            "lreap_model_loaded_timestamp_seconds",
            "When the model in service took over.",
            registry=registry,
            multiprocess_mode="max",
        )

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def count_swap(self, switched: bool) -> None:
        self._swaps.labels("switched" if switched else "refused").inc()
        if switched:
            self.model_loaded.set_to_current_time()

    def exposition(self) -> bytes:
        """Every worker's figures, in Prometheus's text format."""
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self.registry)
        pooled = CollectorRegistry()
        MultiProcessCollector(pooled)  # type: ignore[no-untyped-call]
        return generate_latest(pooled)


class StoreMetrics:
    """A gauge shows the figure of whichever worker set it last."""

    def __init__(self, registry: CollectorRegistry) -> None:
        gauge = partial(Gauge, registry=registry, multiprocess_mode="mostrecent")
        self.up = gauge("lreap_store_up", "Whether the store's database takes writes.")
        self.up.set(True)
        self.unfolded = gauge("lreap_store_unfolded_changes", "Changes that the model file lacks.")
        self.stored = Counter("lreap_store_changes", "Changes stored.", ["kind"], registry=registry)
