import os
import signal
from operator import call

import pytest

from monitor.workers.process_pool import LimitError, run_each_in_sandbox, run_in_sandbox
from tests.analysis.shop import page
from tests.conftest import QUICK_SETTINGS

# XPath that visits every triple of elements.
SLOW_XPATH = "//*[count(//*[count(//*[count(//*[count(//*)])])])]"


def limit(home, text):
    (home.path / "domdrift.toml").write_text(f"{QUICK_SETTINGS}[analysis]\n{text}")
    home.reload_settings()


@pytest.mark.parametrize(
    ("function", "arguments", "said"),
    [
        (pow, (7, 10**9), r"analysis.timeout \(0.2 s\)"),
        (bytearray, (10**9,), r"analysis.max_memory \(300 MB\)"),
        (os.abort, (), "crashed"),
        (divmod, (1, 0), "ZeroDivisionError"),
    ],
)
def test_what_goes_wrong_in_the_worker_is_a_reason_and_work_goes_on(home, function, arguments, said):
    limit(home, 'timeout = 0.2\nmax_memory = "300MB"')
    with pytest.raises(LimitError, match=said):
        run_in_sandbox(home.limits, "timeout", function, *arguments)
    assert run_in_sandbox(home.limits, "timeout", divmod, 7, 2) == (3, 1)


def test_a_worker_that_is_killed_from_outside_is_no_fault_of_the_page(home):
    first = run_in_sandbox(home.limits, "timeout", os.getpid)
    os.kill(first, signal.SIGKILL)
    assert run_in_sandbox(home.limits, "timeout", os.getpid) not in (first, os.getpid())


def test_a_million_nested_elements_and_a_stalling_page_are_outages_once(cli, home, site):
    limit(home, "timeout = 0.5")
    site["/deep"], site["/slow"], site["/fine"] = "<div>" * 1_000_000, page(), page()
    for name in ("deep", "slow", "fine"):
        cli("add", site.url(f"/{name}"), "--name", name, *(["--ignore", SLOW_XPATH] if name == "slow" else []))
    deep, fine, slow = cli.json("check", status=1)
    assert "analysis.max_nodes (500,000)" in deep["reason"]
    assert "analysis.timeout" in slow["reason"]
    assert [record["verdict"] for record in (deep, fine, slow)] == ["outage", "first", "outage"]
    assert len(cli.json("series", "slow")) == 1


def test_a_stalling_field_is_broken_and_the_others_are_checked(cli, home, site, tmp_path):
    limit(home, "selector_timeout = 0.7")
    site["/"] = page().replace("Lamps</h1>", "a" * 50 + "!</h1>")
    cli("add", site.url(), "--name=shop")
    cli("check")
    (tmp_path / "w.yaml").write_text("pages: shop\nfields:\n  bad: {selector: h1, regex: '^(a+)+$'}\n  good: .price")
    bad, good = cli.json("wrapper", "add", tmp_path / "w.yaml", status=1)
    assert "analysis.selector_timeout" in bad["problem"]
    assert good["status"] == "ok"


@pytest.mark.parametrize(("bad", "said"), [((7, 10**9), "analysis.timeout"), (("a", 2), "TypeError")])
def test_a_call_that_ends_its_batch_costs_only_itself(home, bad, said):
    limit(home, "timeout = 0.2")
    first, failed, last = run_each_in_sandbox(home.limits, "timeout", pow, [(2, 3), bad, (3, 2)])
    assert (first, said in str(failed), last) == (8, True, 9)


def test_each_call_of_a_batch_has_the_whole_time_limit(home):
    limit(home, "timeout = 30")
    first, _, second = run_each_in_sandbox(
        home.limits, "timeout", call, [timer := (signal.getitimer, signal.ITIMER_PROF), (pow, 7, 10**6), timer]
    )
    assert second[0] == pytest.approx(first[0], abs=0.03)
