"""What becomes of the incidents that open before a channel is set."""

import pytest

from monitor.alerts.delivery import deliver

pytestmark = pytest.mark.usefixtures("no_plots")


def test_what_is_still_open_is_sent_once(watch, receiver, home, cli):
    watch.settings()
    for name, story in {"down": "A--", "back": "A--A", "known": "A--", "unconfirmed": "A-"}.items():
        watch.see(watch.page(name, f"{name}.test"), story)
    cli("ack", 3)
    assert deliver(home) == []
    watch.settings(urls=[receiver.url()], remind_every="5m")
    for _ in range(2):
        deliver(home, everything=True)
    assert receiver.titles() == ["down: outage"]

    watch.settings(urls=[receiver.url(), receiver.url("/second")])
    assert deliver(home, everything=True) == []


def test_it_waits_for_a_route_that_takes_it(watch, receiver, home):
    watch.settings()
    watch.see(watch.page(tags=("prices",)), "A--")
    for tag, titles in (("news", []), ("prices", ["shop: outage"])):
        watch.settings(f'[[alerts.routes]]\ntags = ["{tag}"]\nurls = ["{receiver.url()}"]\n')
        deliver(home, everything=True)
        assert receiver.titles() == titles


@pytest.mark.parametrize("has_channel", [False, True])
def test_commands_say_that_nobody_will_be_told(watch, receiver, site, cli, tmp_path, has_channel):
    watch.settings(urls=[receiver.url()] if has_channel else [])
    site["/"] = "<title>Shop</title><h1>Lamps</h1><p>Every lamp is made by hand in our own workshop.</p>"
    results = [
        cli("add", site.url()),
        cli("add", "--from", "-", stdin=site.url("/listed")),
        cli("wrapper", "add", tmp_path / "shop.yaml", "--field", "name=h1", "--url", site.url()),
        cli("status"),
    ]
    assert ["nobody will be told" in result.stderr for result in results] == [not has_channel] * 4
