"""What other programs watch: the health check, Prometheus's metrics and the Atom feed."""

from collections.abc import Mapping
from uuid import NAMESPACE_URL, uuid5

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from monitor.health.liveness import liveness_of
from monitor.health.store_counts import store_counts
from monitor.triage.incident_records import last_opened
from monitor.web.request_params import VERDICTS, current_home
from monitor.wrappers.standing import Status
from monitor.wrappers.wrapper_list import coverage_of
from snapshots.db.store import StoreError
from snapshots.tables import pages
from snapshots.tables.incidents import UNRESOLVED, Incident

routes = Blueprint("monitoring", __name__)

_FEED_ENTRIES = 50


@routes.get("/healthz")
def healthz() -> ResponseReturnValue:
    """Anyone may ask, so it names no page and no path."""
    try:
        trouble = liveness_of(current_home()).trouble
    except (StoreError, OSError):
        trouble = "the store cannot be read"
    return ({"status": "failing", "reason": trouble}, 503) if trouble else {"status": "ok"}


@routes.get("/metrics")
def metrics() -> Response:
    """All are read from the store, so they are the same from `serve` as from `run`, and outlast a restart."""
    home, registry = current_home(), CollectorRegistry()
    liveness, counts = liveness_of(home), store_counts(home.store)

    def gauge(name: str, meaning: str, value: float) -> None:
        Gauge(f"domdrift_{name}", meaning, registry=registry).set(value)

    def gauges(name: str, meaning: str, label: str, known: tuple[str, ...], values: Mapping[str, int]) -> None:
        family = Gauge(f"domdrift_{name}", meaning, [label], registry=registry)
        for key in known:
            family.labels(key).set(values.get(key, 0))

    gauges("pages", "Pages, by state.", "state", tuple(pages.State), counts.pages_by_state)
    gauges("page_verdicts", "Pages, by their latest verdict.", "verdict", VERDICTS, counts.pages_by_verdict)
    gauges("incidents", "Unresolved incidents, by state.", "state", UNRESOLVED, counts.unresolved_incidents)
    gauges("wrappers", "Wrappers, by status.", "status", tuple(Status), coverage_of(home))
    gauge("unanalysed_captures", "Captures that wait for the analysis.", counts.unanalysed_captures)
    gauge("healthy", "1 while /healthz passes.", not liveness.trouble)
    gauge("daemon_running", "1 while a daemon runs on this home.", liveness.daemon_running)
    gauge("overdue_pages", "Pages more than operations.overdue_after late.", liveness.overdue_pages)
    gauge("undelivered_alerts", "Alerts in the outbox.", liveness.undelivered_alerts)
    gauge("store_bytes", "The size of the database.", counts.size)
    last_round = liveness.last_round.timestamp() if liveness.last_round else 0
    gauge("last_round_timestamp_seconds", "When the last round ended, or 0.", last_round)
    return Response(generate_latest(registry), content_type="text/plain; version=0.0.4; charset=utf-8")


@routes.get("/feed.atom")
def feed() -> Response:
    home = current_home()
    opened = last_opened(home.store, _FEED_ENTRIES)
    updated = max((one.closed_at or one.opened_at or one.noticed_at for one in opened), default=home.clock.now())
    base = home.settings.web.url or request.url_root.rstrip("/")
    # An id must not change with the name by which we are reached.
    own = uuid5(NAMESPACE_URL, home.path.absolute().as_uri())
    feed_id = f"{base}/feed.atom" if home.settings.web.url else own.urn

    def entry_id(incident: Incident) -> str:
        return f"{base}/incidents/{incident.id}" if home.settings.web.url else uuid5(own, str(incident.id)).urn

    text = render_template("feed.xml", incidents=opened, updated=updated, base=base, feed_id=feed_id, entry_id=entry_id)
    # XML has no way to write these two.
    return Response(text.replace("\ufffe", "").replace("\uffff", ""), mimetype="application/atom+xml")
