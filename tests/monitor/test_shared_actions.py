"""The command line and the dashboard act through the same functions."""

import ast
from pathlib import Path

import pytest

import monitor
from tests.analysis.shop import page
from tests.monitor.web.conftest import bearer, configure, visitor
from tests.monitor.workers.test_limits import SLOW_XPATH


def transactions_in(source):
    """The lines that enter `.read()` or `.write()`, or that take either from a store."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.withitem) and ast.unparse(node.context_expr).endswith((".read()", ".write()")):
            yield node.context_expr.lineno
        elif isinstance(node, ast.Attribute) and node.attr in ("read", "write") and "store" in ast.unparse(node.value):
            yield node.lineno


@pytest.mark.parametrize("folder", ["cli", "web"])
def test_commands_and_routes_open_no_transactions(folder):
    root = Path(monitor.__file__).parent
    assert list(transactions_in((root / "triage/incident_actions.py").read_text()))
    files = [file for file in (root / folder).rglob("*.py") if file.parent.name != "data"]
    assert files
    found = {f"{file.name}:{line}" for file in files for line in transactions_in(file.read_text())}
    assert not found, "move these below the commands and the routes"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "page.html").write_text(page())
    return tmp_path / "page.html"


def test_diff_and_the_dashboard_stop_at_the_same_limit(cli, home, site, file):
    site["/"] = page()
    cli("add", site.url(), "--name=shop")
    cli("check")
    cli("edit", "shop", "--ignore", SLOW_XPATH)
    configure(home, "[analysis]\ntimeout = 0.3")
    answer = visitor(home).get("/api/v1/captures/1/change/1")
    assert (answer.status_code, answer.json) == (
        422,
        {"error": "the analysis took longer than analysis.timeout (0.3 s)"},
    )
    assert answer.json["error"] in cli("diff", "1", "1", status=3).stderr
    assert answer.json["error"] in cli("diff", file, file, "--ignore", SLOW_XPATH, status=3).stderr


def test_what_the_comparison_refuses_is_bad_input_to_diff(cli, home, site):
    site["/"] = page()
    cli("add", site.url(), "--name=shop")
    cli("check")
    configure(home, "[analysis]\nmax_nodes = 10")
    assert "analysis.max_nodes" in cli("diff", "1", "1", status=2).stderr


def test_the_check_button_watches_the_disk_as_the_command_does(cli, home, site):
    site["/"] = page()
    cli("add", site.url(), "--name=shop")
    configure(home, "[operations]\nmin_free = 900_000_000_000_000")
    assert visitor(home).post("/api/v1/pages/1/check", headers=bearer(home)).json["verdict"] == "first"
    (incident,) = cli.json("incidents")
    assert "operations.min_free" in incident["reason"]
