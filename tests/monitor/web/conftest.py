import os
import re
import shutil
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta

import pytest

from monitor.daemon.main_loop import Daemon
from monitor.demo.shop import REDESIGN_DAY, shop
from monitor.demo.webhook_receiver import receiving
from monitor.home import SETTINGS_FILE
from monitor.pages.watchlist import add_page, draft_page
from monitor.pipeline.wrapper_work import read_backlog, search_for_patches
from monitor.web.app import create_app
from monitor.web.server import serving
from monitor.web.tokens import sign_in_link, token_of
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.registration import register_project
from tests.conftest import QUICK_SETTINGS

WRAPPER = 'version: 1\npages: [shop]\nfields:\n  heading: "h1::text"\n  price: "span.price::text"\n'
REPAIR = "data.money__amount::text"


def configure(home, text):
    (home.path / SETTINGS_FILE).write_text(QUICK_SETTINGS + text)
    home.reload_settings()


def stranger(home):
    """Return a client that has no token."""
    return create_app(home).test_client()


def visitor(home):
    """Return a client that sends the token with each request."""
    client = stranger(home)
    client.environ_base["HTTP_AUTHORIZATION"] = bearer(home)["Authorization"]
    return client


def bearer(home):
    return {"Authorization": f"Bearer {token_of(home)}"}


@pytest.fixture
def browser(home):
    """A client that has signed in. `submit` posts a form, and follows the redirect."""
    client = stranger(home)
    text = client.get(f"/sign-in?token={token_of(home)}", follow_redirects=True).text
    csrf = re.search(r'name="csrf" value="([^"]+)"', text)[1]
    client.submit = lambda path, **form: client.post(path, data=form | {"csrf": csrf}, follow_redirects=True)
    return client


def program(name):
    if not (found := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    path = shutil.which("chromium-headless-shell") or program("chromium")  # The shell takes half the time.
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=["--disable-gpu"]) as launched,
    ):
        yield launched


@pytest.fixture
def open_tab(home, chromium):
    """Serves the home, and opens a path in a browser of its own that has signed in. No script of ours may fail."""
    errors = []
    with ExitStack() as stack:
        ports = []

        def opened(path, *, signed_in=True, **options):
            ports.extend([] if ports else [stack.enter_context(serving(home, 0))])
            context = stack.enter_context(chromium.new_context(base_url=f"http://127.0.0.1:{ports[0]}", **options))
            if signed_in:
                context.request.get(sign_in_link(home, ports[0]), max_redirects=0)
            tab = context.new_page()
            tab.on("pageerror", lambda error: errors.append(error))
            tab.goto(path)
            return tab

        yield opened
    assert errors == []


@pytest.fixture
def redesign(home, site, clock):
    """Watches the demo's shop into its redesign, and returns the alerts. Incident 1 is the change, 2 the price."""
    with ExitStack() as stack:

        def watch(settings=""):
            alerts = []
            hook = f'[{{url = "{stack.enter_context(receiving(alerts))}", secret = "s"}}]'
            configure(home, f"{settings}\n[alerts]\nconfirm_after = 0\ngroup_wait = 0\nwebhooks = {hook}\n")
            add_page(home.store, home.clock, replace(draft_page(site.url()), name="shop"))
            (home.path / "prices.yaml").write_text(WRAPPER)
            register_project(home, home.path / "prices.yaml")
            daemon = Daemon(home)
            for day in range(REDESIGN_DAY - 2, REDESIGN_DAY + 1):
                site["/"] = shop(day)
                clock.moment += timedelta(days=1)
                daemon.check_due_pages()
                read_backlog(home, Sources())
            search_for_patches(home, Sources())
            daemon.deliver_alerts()
            return alerts

        yield watch
