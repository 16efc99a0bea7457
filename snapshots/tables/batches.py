"""The queue of batches, and all that is known of Procrastinate.

Its job manager runs in our transactions. Its own worker is not used, as that stops when the server restarts.
"""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from procrastinate.connector import BaseConnector
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from psycopg.types.json import Jsonb
from sqlalchemy import Connection, text

from snapshots.db import locks

_QUEUE = "domdrift"
# Long after its batches were given up, as a worker that was only asleep still needs its row.
_FORGET_WORKERS_SECONDS = 7 * 86_400
_EXISTS = text("SELECT true FROM procrastinate_jobs WHERE id = :id FOR UPDATE")
_ANY = text("SELECT true FROM procrastinate_jobs WHERE queue_name = :queue LIMIT 1")
_ANY_FREE = text(
    "SELECT true FROM procrastinate_jobs job WHERE queue_name = :queue AND status = 'todo' AND NOT EXISTS "
    "(SELECT FROM procrastinate_jobs WHERE lock = job.lock AND status = 'doing') LIMIT 1"
)


@dataclass(frozen=True)
class Batch:
    """Pages of one host. No two batches of a host are taken at once, and only one can wait."""

    host: str
    page_ids: tuple[int, ...]
    taken: bool = False
    id: int = 0


def install(db: Connection) -> None:
    locks.take(db, "queue")
    if not _jobs(db).check_connection():
        SchemaManager(_Connector(db)).apply_schema()


def add(db: Connection, batches: Iterable[Batch]) -> None:
    if jobs := [_job(batch) for batch in batches]:
        _jobs(db).batch_defer_jobs(jobs)


def listed(db: Connection) -> list[Batch]:
    return [_batch(job) for job in _jobs(db).list_jobs(queue=_QUEUE)]


def is_empty(db: Connection) -> bool:
    return not db.scalar(_ANY, {"queue": _QUEUE})


def can_take(db: Connection) -> bool:
    return bool(db.scalar(_ANY_FREE, {"queue": _QUEUE}))


def take(db: Connection, worker_id: int) -> Batch | None:
    job = asyncio.run(_jobs(db).fetch_job([_QUEUE], worker_id))
    return _batch(job) if job else None


def stands(db: Connection, batch: Batch) -> bool:
    """False once it has been given up for lost."""
    return bool(_jobs(db).list_jobs(id=batch.id))


def finish(db: Connection, batch: Batch) -> None:
    if db.scalar(_EXISTS, {"id": batch.id}):
        asyncio.run(_jobs(db).finish_job_by_id_async(batch.id, Status.SUCCEEDED, delete_job=True))


def drop_stalled(db: Connection, seconds: float) -> int:
    """Those whose worker has been silent for so long. None is retried: its pages are still due, and queued anew."""
    stalled = [_batch(job) for job in asyncio.run(_jobs(db).get_stalled_jobs(None, _QUEUE, None, seconds))]
    for batch in sorted(stalled, key=lambda batch: batch.id):
        finish(db, batch)
    if stalled:
        asyncio.run(_jobs(db).prune_stalled_workers(max(seconds, _FORGET_WORKERS_SECONDS)))
    return len(stalled)


def enrol(db: Connection) -> int:
    return asyncio.run(_jobs(db).register_worker())


def beat(db: Connection, worker_id: int) -> None:
    asyncio.run(_jobs(db).update_heartbeat(worker_id))


def leave(db: Connection, worker_id: int) -> None:
    asyncio.run(_jobs(db).unregister_worker(worker_id))


def _job(batch: Batch) -> Job:
    arguments: dict[str, Any] = {"pages": list(batch.page_ids)}
    return Job(queue=_QUEUE, task_name="check", lock=batch.host, queueing_lock=batch.host, task_kwargs=arguments)


def _batch(job: Job) -> Batch:
    page_ids: Any = job.task_kwargs["pages"]
    return Batch(job.lock or "", tuple(page_ids), job.status == Status.DOING.value, job.id or 0)


def _jobs(db: Connection) -> JobManager:
    return JobManager(_Connector(db))


class _Connector(BaseConnector):
    def __init__(self, db: Connection) -> None:
        self._db = db

    def get_sync_connector(self) -> BaseConnector:
        return self

    def execute_query_all(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        result = self._db.exec_driver_sql(query, {name: _adapted(value) for name, value in arguments.items()})
        return [row._asdict() for row in result] if result.returns_rows else []

    def execute_query_one(self, query: str, **arguments: Any) -> dict[str, Any]:
        return self.execute_query_all(query, **arguments)[0]

    def execute_query(self, query: str, **arguments: Any) -> None:
        self.execute_query_all(query, **arguments)

    async def execute_query_all_async(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return self.execute_query_all(query, **arguments)

    async def execute_query_one_async(self, query: str, **arguments: Any) -> dict[str, Any]:
        return self.execute_query_one(query, **arguments)

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        self.execute_query(query, **arguments)


def _adapted(value: object) -> object:
    if isinstance(value, list):
        return [_adapted(item) for item in value]
    if isinstance(value, tuple):
        return tuple(_adapted(item) for item in value)
    return Jsonb(value) if isinstance(value, dict) else value
