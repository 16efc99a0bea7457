import json
import os
import shutil
import sys
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import engine

from monitor.base.clock import SimulatedClock
from monitor.home import DATABASE_FILE, SETTINGS_FILE, Home
from snapshots.db.store import Store
from tests.servers.postgres import Postgres, find_programs
from tests.servers.web import Site

START = datetime(2025, 3, 3, 12, tzinfo=UTC)
QUICK_SETTINGS = '[schedule]\ntimezone = "UTC"\n[fetch]\nhost_delay = 0\nretry_delay = 0\ntimeout = 20\n'

# Property tests try the same examples on every run. `--hypothesis-profile=explore` tries many more, and new ones.
settings.register_profile(
    "suite",
    max_examples=100,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("explore", settings.get_profile("suite"), max_examples=2000, derandomize=False)
settings.load_profile("suite")
# Hypothesis would shrink for five minutes, and the test's time limit would then hide the failing example.
engine.MAX_SHRINKING_SECONDS = 15


def pytest_collection_modifyitems(items):
    """A test is slow if it needs PostgreSQL, a browser or a scraper's process."""
    for item in items:
        needs = {*item.fixturenames, *map(str, getattr(getattr(item, "callspec", None), "params", {}).values())}
        if needs & {"postgres", "postgresql", "chromium", "scrapy_python", "source"}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test reaches the real home, or a proxy that the machine has."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("DOMDRIFT_WEB_HOST", raising=False)
    monkeypatch.setenv("DOMDRIFT_HOME", str(tmp_path / "home"))


@pytest.fixture
def new_site():
    started = []

    def start(*arguments, **options):
        started.append(Site(*arguments, **options))
        return started[-1]

    yield start
    for running in started:
        running.close()


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture(scope="session")
def postgres():
    if not (programs := find_programs()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    server = Postgres(programs)
    yield server
    server.close()


@pytest.fixture(scope="session")
def scrapy_python():
    """An interpreter that has Scrapy, Beautiful Soup, requests, httpx and pytest, but not domdrift."""
    if named := os.environ.get("SCRAPY_PYTHON"):
        return Path(named)
    for environment in (Path(sys.prefix, "scrapy"), Path(__file__).parents[1] / ".venv/scrapy"):
        if (environment / "ready").exists():
            return environment / "bin/python"
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("Run `make .venv/scrapy/ready` first")


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    file = tmp_path_factory.mktemp("empty") / DATABASE_FILE
    Store(file).close()
    return file


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path, empty_database):
    """Runs the test on both databases."""
    if request.param == "sqlite":
        location = shutil.copy(empty_database, tmp_path / DATABASE_FILE)
    else:
        location = request.getfixturevalue("postgres").new_database()
    with Store(location) as opened:
        yield opened


@pytest.fixture
def clock():
    return SimulatedClock(START)


@pytest.fixture
def home(tmp_path, clock, empty_database):
    path = tmp_path / "home"
    path.mkdir()
    (path / SETTINGS_FILE).write_text(QUICK_SETTINGS)
    shutil.copy(empty_database, path)
    with Home(path, clock) as opened:
        yield opened


@pytest.fixture
def new_home(request, tmp_path, clock, empty_database, monkeypatch):
    """Opens an empty home, which `cli` then uses too. A property test takes one for each example."""

    @contextmanager
    def opened(database="sqlite"):
        with ExitStack() as stack:
            path = Path(stack.enter_context(TemporaryDirectory(dir=tmp_path)))
            text = QUICK_SETTINGS
            if database == "sqlite":
                shutil.copy(empty_database, path)
            else:
                server = request.getfixturevalue("postgres")
                stack.callback(server.drop_database, url := server.new_database())
                text += f'[store]\nurl = "{url}"\n'
            (path / SETTINGS_FILE).write_text(text)
            monkeypatch.setenv("DOMDRIFT_HOME", str(path))
            clock.moment = START
            yield stack.enter_context(Home(path, clock))

    return opened


@pytest.fixture
def cli(clock):
    """Runs a command in this process, on the test's clock, and checks its exit status unless that is None."""
    from monitor.cli.root_command import Invocation, domdrift

    def run(*arguments, status=0, stdin=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(domdrift, words, stdin, catch_exceptions=False, obj=Invocation(clock=clock))
        assert status in (None, result.exit_code), result.output
        return result

    run.json = lambda *arguments, **options: json.loads(run(*arguments, "--format=json", **options).stdout)
    return run
