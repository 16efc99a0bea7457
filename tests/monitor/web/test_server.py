import logging
import os
import re
import shutil
import socket
import subprocess
import sys

import pytest
import requests

from monitor.web.server import beside_daemon, serving
from monitor.web.tokens import sign_in_link
from tests.monitor.web.conftest import REPAIR, configure


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("command", ["serve", "run"])
def test_the_commands_serve_until_they_are_stopped(home, command):
    configure(home, f"[web]\nport = {(port := free_port())}\n")
    with subprocess.Popen([sys.executable, "-m", "monitor.cli", command], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("The dashboard is at" in line for line in process.stderr)
            for path in ("/", "/healthz", "/metrics", "/api/v1/pages"):
                assert requests.get(f"http://127.0.0.1:{port}{path}", timeout=20).status_code == 200
            assert "Sign out" in requests.get(sign_in_link(home), timeout=20).text
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_port_that_is_taken_stops_serve_but_not_the_daemon(cli, home, site, caplog, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("monitor.base.logs.start_logging", lambda *_: None)
    configure(home, f"[web]\nport = {site.origin.rpartition(':')[2]}\n")
    with caplog.at_level(logging.WARNING), beside_daemon(home):
        assert "The dashboard is not served" in caplog.text
    assert "web.port" in cli("serve", status=2).stderr
    assert cli("serve", "--link").stdout.strip() == sign_in_link(home)


def test_turned_off_it_is_neither_served_nor_linked_to(home, redesign):
    alerts = redesign(f"[web]\nenabled = false\nport = {(port := free_port())}")
    with beside_daemon(home), socket.create_server(("127.0.0.1", port)):
        assert alerts and not any("Dashboard" in alert.body for alert in alerts)


def test_only_serving_loads_flask():
    modules = "monitor.cli.root_command, monitor.daemon.main_loop, monitor.web.server"
    code = f"import sys, {modules}; print('flask' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_from_an_alert_to_an_accepted_repair_in_chromium(home, redesign):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    alerts = redesign(f'[web]\nport = {(port := free_port())}\nurl = "http://127.0.0.1:{port}/watch"')
    (body,) = (alert.body for alert in alerts if "broken field" in alert.title)
    assert "token" not in body
    errors = []
    with serving(home), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        tab.on("console", lambda message: errors.append(message.text))
        tab.on("pageerror", errors.append)
        tab.goto(re.search(r"Dashboard: (\S+)", body)[1])
        tab.get_by_role("button", name="Copy the selector").click()
        expect(tab.get_by_role("button", name="Copied")).to_be_visible()
        assert tab.evaluate("navigator.clipboard.readText()") == REPAIR
        tab.get_by_role("link", name="Sign in to accept").click()
        tab.get_by_label("The link, or its token").fill(sign_in_link(home))
        tab.keyboard.press("Enter")
        tab.get_by_role("button", name="Accept the repair").press("Enter")
        expect(tab.get_by_role("status")).to_contain_text("The repair was written", timeout=20_000)
        expect(tab.locator(".facts .badge")).to_have_text("resolved")
        tab.set_viewport_size({"width": 360, "height": 700})
        for link in ("The page's history", "See the change", "Overview"):
            tab.get_by_role("link", name=link).first.click()
            tab.wait_for_load_state()
            assert tab.evaluate("document.documentElement.scrollWidth") <= 360, link
    assert errors == []
    assert REPAIR in (home.path / "prices.yaml").read_text()
