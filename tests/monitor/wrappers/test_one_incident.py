"""A file of selectors has one incident, however many of its fields and pages are broken."""

import pytest

from monitor.wrappers.incidents import follow_break
from snapshots.tables import incidents
from tests.monitor.alerts.conftest import Receiver
from tests.monitor.web.conftest import configure

FIELDS = "name: h1.name::text\n  price: span.price::text"


def lamp(name="name", price="price"):
    story = "A brass lamp with a linen shade, made by hand in our own workshop and sent within two days."
    return (
        "<title>Lamp</title><nav><a href='/'>Home</a></nav>"
        f'<main><h1 class="{name}">Brass lamp</h1><p>{story}</p><span class="{price}">£40.00</span></main>'
    )


@pytest.fixture
def receiver(watched, home, new_site, monkeypatch):
    monkeypatch.setattr("monitor.alerts.sender.Sender._draw", lambda *_: None)
    receiver = Receiver(new_site())
    configure(home, f'[alerts]\nconfirm_after = 0\nurls = ["{receiver.url()}"]\n')
    watched.start(FIELDS, a=lamp(), b=lamp(), c=lamp())
    return receiver


def health(watched):
    return {page["name"]: page["health"] for page in watched.get("pages")["pages"]}


def test_two_fields_on_three_pages_are_one_incident_and_one_accept(cli, watched, receiver):
    watched.day(**dict.fromkeys("abc", lamp("title", "cost")))
    (incident,) = watched.incidents()
    told = cli.json("incidents", incident["id"])
    assert (incident["subject"], told["fields"]) == ("w", ["name", "price"])
    assert "price is broken on a, b, c:" in told["details"]
    assert [title.split(",")[0] for title in receiver.titles()] == ["w: 2 broken fields on 3 pages"]
    assert set(health(watched).values()) == {"broken"}
    assert incident["id"] in [one["id"] for one in cli.json("incidents", "--page=c")]
    cli("wrapper", "accept", "w")
    assert (watched.day(), watched.incidents(), receiver.titles()[1:]) == ([], [], ["w: fields work again"])


def test_a_turn_of_many_commits_opens_the_incident_at_once_and_reads_all_states_twice(watched, receiver, monkeypatch):
    def follow(db, home, wrapper):
        follow_break(db, home, wrapper)
        pages_told.append(incidents.of_wrapper(db, "w")[-1].evidence.broken_pages)

    pages_told = []
    monkeypatch.setattr("monitor.pipeline.given_pages._CHECKS_PER_COMMIT", 1)
    for module in ("wrappers.run_records", "pipeline.given_pages"):
        monkeypatch.setattr(f"monitor.{module}.follow_break", follow)
    watched.day(**dict.fromkeys("abc", lamp(price="cost")))
    assert pages_told == [1, 3]
    assert (watched.day(**dict.fromkeys("abc", lamp())), watched.incidents()) == ([], [])


def test_a_break_that_spreads_keeps_its_incident_and_is_told_again(cli, watched, receiver):
    watched.day(a=lamp(price="cost"))
    (first,) = watched.incidents()
    cli("ack", first["id"], "--note=looking")
    watched.day()
    watched.day(b=lamp(price="cost"))
    watched.day(b=lamp("title", "cost"))
    (worse,) = watched.incidents()
    assert (worse["id"], worse["noticed_at"], worse["note"]) == (first["id"], first["noticed_at"], "looking")
    assert [title.split(",")[0] for title in receiver.titles() if title.startswith("w:")] == [
        "w: broken field",
        "w: broken field on 2 pages",
        "w: 2 broken fields on 2 pages",
    ]


@pytest.mark.parametrize("way", ["mended", "removed", "excused"])
def test_it_lasts_until_its_last_page_is_out_of_it(cli, watched, receiver, way):
    watched.day(a=lamp(price="cost"))
    watched.day(b=lamp(price="cost"))
    (first,), told = watched.incidents(), len(receiver.titles())
    for name, left in (("a", [(first["id"], "b")]), ("b", [])):
        if way == "removed":
            cli("remove", name)
        elif way == "excused":
            cli("label", name, "--false-alarm")
        watched.day(**{name: lamp()} if way == "mended" else {})
        assert [(one["id"], one["page"]) for one in watched.incidents()] == left
    assert receiver.titles()[told:] == (["w: field works again"] if way == "mended" else [])
