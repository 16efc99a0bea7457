import json
import os
import shutil
from pathlib import Path

import pytest

from monitor.fetch import browser_process
from tests.conftest import QUICK_SETTINGS
from tests.servers.web import Reply

pytestmark = pytest.mark.slow

SHELL = '<!doctype html><title>App</title><div id="root"></div><script src="/app.js"></script>'


def script(code):
    return Reply(code, headers={"Content-Type": "text/javascript"})


@pytest.fixture
def app(site):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    site["/"] = SHELL
    return site


def test_a_shell_gets_a_hint_and_then_a_rendered_baseline(cli, home, app, new_site, tmp_path):
    other = new_site("127.0.0.2")
    other["/lib.js"] = script("window.mark = '€'".encode("unicode-escape"))
    app["/old"] = Reply(status=302, headers={"Location": "/data"})
    app["/data"] = lambda handler: f"{handler.headers['cookie']}|{handler.headers['x-key']}"
    app["/"] = SHELL.replace("<div", f'<script src="{other.url("/lib.js")}"></script><div')
    app["/app.js"] = script(
        "fetch('/old').then(r => r.text()).then(text => setTimeout(() =>"
        " root.innerHTML = `<p class=price>${mark} ${location.hash} ${localStorage.theme} ${text}</p>`, 900))"
    )
    cookie = {"name": "session", "value": "s3", "domain": "127.0.0.1", "path": "/"}
    storage = {"origin": app.origin, "localStorage": [{"name": "theme", "value": "dark"}]}
    (tmp_path / "state.json").write_text(json.dumps({"cookies": [cookie], "origins": [storage]}))
    cli("add", app.url(), "--name=app", "--header=X-Key: k")
    assert "--browser" in cli.json("check", status=1)[0]["reason"]

    cli("edit", "app", "--url", app.url("/#/a"), "--wait-for=p.price", "--login-state", tmp_path / "state.json")
    assert cli.json("check")[0]["verdict"] == "first"
    assert '<p class="price">€ #/a dark session=s3|k</p>' in cli("cat", app.url("/#/a")).stdout
    assert app.seen("/")[-1].headers["cookie"] == "session=s3"
    assert not {"x-key", "cookie"} & other.seen("/lib.js")[0].headers.keys()


def test_a_public_page_cannot_reach_a_private_address(cli, home, app, new_site, monkeypatch):
    private = new_site("127.0.0.2")
    for module in ("addresses", "fetcher"):
        monkeypatch.setattr(f"monitor.fetch.{module}.is_public", lambda address: address == "127.0.0.1")
    app["/hop"] = Reply(status=302, headers={"Location": private.url("/b")})
    app["/app.js"] = script(
        f"const socket = new WebSocket('{private.url('/c').replace('http', 'ws')}');"
        f"Promise.allSettled([fetch('{private.url('/a')}'), fetch('/hop'), new Promise(end => socket.onclose = end)])"
        ".then(all => root.innerHTML = `<p>${all[0].status} ${all[1].status}</p>`)"
    )
    cli("add", app.url(), "--name=app", "--wait-for=p")
    cli("check")
    assert "rejected rejected" in cli("cat", "app").stdout
    assert private.requests == []


def test_a_hung_browser_is_killed(cli, home, app):
    (home.path / "domdrift.toml").write_text(QUICK_SETTINGS.replace("timeout = 20", "timeout = 6"))
    program, meanwhile = browser_process.__name__.encode(), []
    hang = script("onload = () => setTimeout(() => { while (true); })")
    app["/app.js"] = lambda _: meanwhile.extend(children_running(program)) or hang
    cli("add", app.url(), "--browser")
    assert "fetch.timeout" in cli.json("check", status=1)[0]["reason"]
    assert (len(meanwhile), children_running(program)) == (1, [])


def children_running(word):
    children = [pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()]
    return [pid for pid in children if word in Path(f"/proc/{pid}/cmdline").read_bytes()]


def test_what_is_missing_is_named(cli, home, site, monkeypatch):
    cli("add", site.url(), "--browser")
    (home.path / "domdrift.toml").write_text(QUICK_SETTINGS + 'chromium = "no-such-program"')
    assert "set fetch.chromium" in cli.json("check", status=1)[0]["reason"]
    monkeypatch.setattr("monitor.fetch.browser.find_spec", lambda _: None)
    assert "domdrift[browser]" in cli.json("check", status=1)[0]["reason"]


def test_shadow_roots_are_flattened_and_a_module_may_redirect(cli, home, app):
    app["/"] = '<title>App</title><x-card><b slot="n">Lamp</b></x-card><script type="module" src="/latest.js"></script>'
    app["/latest.js"] = Reply(status=302, headers={"Location": "/v2/main.js"})
    app["/v2/main.js"] = script(
        'import {markup} from "./part.js"; document.body.firstChild.attachShadow({mode: "open"}).innerHTML = markup'
    )
    app["/v2/part.js"] = script('export const markup = \'<p class="name"><slot name="n"></slot> of brass</p>\'')
    cli("add", app.url(), "--name=app", "--wait-for=p.name")
    cli("check")
    assert '<x-card><p class="name"><b slot="n">Lamp</b> of brass</p></x-card>' in cli("cat", "app").stdout
