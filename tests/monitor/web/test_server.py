import logging
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
import requests

from monitor.alerts.dashboard_links import incidents_url
from monitor.web.server import beside_daemon, serving
from monitor.web.tokens import sign_in_link, token_of
from tests.monitor.web.conftest import bearer, configure


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(*words, **streams):
    """Run a command until the block ends, and check that it then stops cleanly."""
    with subprocess.Popen([sys.executable, "-m", "monitor.cli", *words], text=True, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize("command", ["serve", "run"])
@pytest.mark.slow
def test_the_commands_serve_until_they_are_stopped_and_log_no_token(home, command):
    configure(home, f"[web]\nport = {(port := free_port())}\n")
    address = f"http://127.0.0.1:{port}"
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        printed = []
        for line in process.stdout:
            printed.append(line)
            if "serve --link" in line:
                break
        for path, status in {"/": 401, "/api/v1/pages": 401, "/healthz": 200, "/metrics": 200}.items():
            assert requests.get(address + path, timeout=20).status_code == status
            assert requests.get(address + path, headers=bearer(home), timeout=20).status_code == 200
        assert "Sign out" in requests.get(sign_in_link(home), timeout=20).text
        process.terminate()
        printed += process.stdout
        process.wait()
    assert token_of(home) not in "".join(printed)
    if command == "serve":
        assert printed[0] == f"{address}\n"


def test_on_a_terminal_serve_prints_its_address_and_then_the_link(home):
    screen, terminal = os.openpty()
    with os.fdopen(screen) as shown, running("serve", "--port=0", stdout=terminal, stderr=subprocess.DEVNULL):
        os.close(terminal)
        address = shown.readline().strip()
        link = shown.readline().strip()
        assert link == f"{address}/sign-in?token={token_of(home)}"
        assert "Sign out" in requests.get(link, timeout=20).text


def test_a_port_that_is_taken_stops_serve_but_not_the_daemon(cli, home, site, caplog, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("monitor.base.logs.start_logging", lambda *_: None)
    configure(home, f"[web]\nport = {site.origin.rpartition(':')[2]}\n")
    with caplog.at_level(logging.WARNING), beside_daemon(home):
        assert "The dashboard is not served" in caplog.text
    assert "web.port" in cli("serve", status=2).stderr
    assert "Another program has port" in cli("serve", "--link", status=2).stderr


def test_turned_off_it_is_neither_served_nor_linked_to(home, redesign):
    alerts = redesign(f"[web]\nenabled = false\nport = {(port := free_port())}")
    with beside_daemon(home), socket.create_server(("127.0.0.1", port)):
        assert alerts and not any("Dashboard" in alert.body for alert in alerts)


@pytest.mark.slow
def test_only_serving_loads_flask():
    modules = "monitor.cli.root_command, monitor.daemon.main_loop, monitor.web.server"
    code = f"import sys, {modules}; print('flask' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_two_homes_never_link_to_each_others_dashboard(cli, home, new_home):
    settings = f"[web]\nport = {(port := free_port())}\n"
    configure(home, settings)
    idle_link = incidents_url(home)
    with new_home() as other:
        configure(other, settings)
        with serving(other):
            assert incidents_url(other) == f"http://127.0.0.1:{port}/incidents"
            assert incidents_url(home) is None
            assert "another home" in requests.get(idle_link, headers=bearer(other), timeout=20).text
            with serving(home, 0) as own_port:
                assert incidents_url(home) == f"http://127.0.0.1:{own_port}/incidents"
                assert f":{own_port}/" in sign_in_link(home)
    with serving(home):
        assert requests.get(idle_link, headers=bearer(home), timeout=20).status_code == 200
