"""Prometheus metrics. Those of the work come from SQL, so workers need no port. No label names an owner or an id."""

import logging
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from care_core.schemas.resources import Status
from care_core.service import logs
from care_core.service.accounts import quotas
from care_core.service.db.tables import KINDS, Pack, Upload, now
from care_core.service.queue import workers
from care_core.service.storage.store import Store

log = logging.getLogger(__name__)


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store, self._registry = store, CollectorRegistry()
        labels = ["method", "route"]
        self._requests = Counter("care_requests", "Requests answered.", [*labels, "status"], registry=self._registry)
        self._seconds = Histogram("care_request_seconds", "Time to the first byte.", labels, registry=self._registry)
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> list[GaugeMetricFamily]:
        found = []
        with logs.survived(log, "The work could not be counted"), self._store.db.read() as session:
            found = [*_work(session), self._workers(session), _stored(session)]
        return [GaugeMetricFamily("care_database_up", "Whether the database answered.", bool(found)), *found]

    def _workers(self, session: Session) -> GaugeMetricFamily:
        gauge = GaugeMetricFamily("care_workers", "Workers that are alive.", labels=["device"])
        gpus = [worker.gpu for worker in workers.alive(session, self._store.settings)]
        gauge.add_metric(["cpu"], gpus.count(False))
        gauge.add_metric(["gpu"], gpus.count(True))
        return gauge


def _work(session: Session) -> Iterator[GaugeMetricFamily]:
    counts = GaugeMetricFamily("care_work", "Stored datasets, jobs and other work.", labels=["kind", "status"])
    waits = GaugeMetricFamily("care_oldest_queued_seconds", "The age of the oldest queued work.", labels=["kind"])
    for kind, model in KINDS.items():
        known = dict(session.execute(select(model.status, func.count()).group_by(model.status)).all())
        for status in get_args(Status):
            counts.add_metric([kind, status], known.get(status, 0))
        oldest = session.scalar(select(func.min(model.created_at)).where(model.status == "queued"))
        waits.add_metric([kind], (now() - oldest).total_seconds() if oldest else 0)
    yield from (counts, waits)


def _stored(session: Session) -> GaugeMetricFamily:
    packs = select(Pack.key, Pack.size).distinct().subquery()
    columns = [packs.c.size, Upload.received, *(model.stored_bytes for model in quotas.STORING)]
    total = sum(int(session.scalar(select(func.sum(column))) or 0) for column in columns)
    return GaugeMetricFamily("care_stored_bytes", "Uploads, images, options and results.", total)
