"""Which kind of daemon a home gets. It can be imported without the cluster extra."""

from importlib.util import find_spec

from analysis.base.errors import InputError
from monitor.daemon.main_loop import CHECKS_LOCK, Daemon
from monitor.home import SETTINGS_FILE, Home


def worker_for(home: Home) -> Daemon:
    if home.store.file:
        raise InputError(
            f"A worker needs PostgreSQL, and this home's store is SQLite. Set store.url in {home.path / SETTINGS_FILE}"
            " (`domdrift copy-store` takes the history along), or use `domdrift run` on one machine."
        )
    if not _has_queue():
        raise InputError("A worker needs Procrastinate. Install domdrift with its [cluster] extra.")
    from monitor.cluster.worker import Worker

    return Worker(home)


def daemon_for(home: Home) -> Daemon:
    if home.store.file:
        return Daemon(home)
    return worker_for(home) if _has_queue() else ExclusiveDaemon(home)


class ExclusiveDaemon(Daemon):
    """Without the queue, it does whole rounds by itself, while no other machine is checking."""

    def check_due_pages(self) -> None:
        with self._home.lock(CHECKS_LOCK) as held:
            if held:
                super().check_due_pages()


def _has_queue() -> bool:
    return find_spec("procrastinate") is not None
