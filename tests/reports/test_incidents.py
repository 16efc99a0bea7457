from datetime import timedelta

from reports.data.contents import gather
from reports.data.page_summary import changed_most
from reports.pdf.page_sheet import page_sheet
from reports.pdf.summary_sheet import summary_sheet
from snapshots.tables import incidents
from snapshots.tables.incidents import Evidence, Incident, State
from tests.reports.histories import SINCE, UNTIL, add_history
from tests.reports.test_report import assert_legible


def test_incidents_lead_the_summary_and_ring_the_plots(home):
    def add(db, reason, severity, opened, closed=None, page_id=1):
        began, ended = UNTIL - timedelta(days=opened), closed and UNTIL - timedelta(days=closed)
        fields = {"state": State.RESOLVED if closed else State.OPEN, "opened_at": began, "closed_at": ended}
        incidents.add(db, Incident("outage", page_id, began, Evidence(f"why: {reason}", severity), **fields))

    with home.store.write() as db:
        add_history(db, "shop", "f" + "." * 20 + "Mxx..", tags=("shops",))
        add(db, "long over", 60, opened=20, closed=19)
        add(db, "over", 90, opened=3, closed=1)
        add(db, "closed since", 50, opened=15, closed=-1)
        add(db, "no page", 70, opened=2, page_id=None)
    contents = gather(home.store, SINCE, UNTIL, None)
    summary, own = summary_sheet(contents), page_sheet(home.store, contents.detailed[0], SINCE, UNTIL)

    told = [text.get_text() for text in summary.figure.texts if text.get_text().startswith("why: ")]
    assert told == ["why: no page", "why: closed since", "why: over"]
    assert len(gather(home.store, SINCE, UNTIL, "shops").incidents) == 2
    assert [len(line.get_xdata()) for line in own.figure.axes[0].lines if line.get_gid() == "incident"] == [3]
    assert_legible(summary)
    assert_legible(own)

    with home.store.write() as db:
        add(db, "a third", 10, opened=1)
    sheet = page_sheet(home.store, contents.detailed[0], SINCE, UNTIL)
    assert any(text.get_text().startswith("It had 1 more incident,") for text in sheet.figure.texts)


def test_changes_are_ranked_by_severity(home):
    with home.store.write() as db:
        add_history(db, "wide", "f.M", share=0.1, severity=50)
        add_history(db, "grave", "f.M", share=0.9, severity=90)
    ranked = changed_most(gather(home.store, SINCE, UNTIL, None).digests)
    assert [digest.page.name for digest in ranked] == ["grave", "wide"]
