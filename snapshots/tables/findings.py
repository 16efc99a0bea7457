"""How the findings about a broken scraper are stored. A key that is added must be read with a default."""

from datetime import datetime
from typing import Any

from analysis.base.times import format_time
from analysis.items.findings import Findings, Offer, SourceLine
from analysis.items.scraper_state import Blame


def stored_findings(findings: Findings) -> dict[str, Any]:
    return {
        "blame": findings.blame.value,
        "fields": findings.fields,
        "problems": findings.problems,
        "error": findings.error,
        "lines": [
            {"place": one.place, "text": one.text, "field": one.field, "note": one.note} for one in findings.lines
        ],
        "items_before": findings.items_before,
        "items_after": findings.items_after,
        "items_patched": findings.items_patched,
        "diff": findings.diff,
        "works_on_old_page": findings.works_on_old_page,
        "left_broken": findings.left_broken,
    }


def read_findings(kept: dict[str, Any]) -> Findings:
    return Findings(
        blame=Blame(kept["blame"]),
        fields=kept["fields"],
        problems=kept["problems"],
        error=kept["error"],
        lines=[SourceLine(one["place"], one["text"], one["field"], one["note"]) for one in kept["lines"]],
        items_before=kept["items_before"],
        items_after=kept["items_after"],
        items_patched=kept["items_patched"],
        diff=kept["diff"],
        works_on_old_page=kept["works_on_old_page"],
        left_broken=kept["left_broken"],
    )


def stored_offer(offer: Offer) -> dict[str, Any]:
    """The JSON in `scrapers.offer`."""
    return {
        "key": offer.key,
        "made_at": format_time(offer.made_at),
        "part": offer.part,
        "run_id": offer.run_id,
        "page_id": offer.page_id,
        "capture_id": offer.capture_id,
        "findings": stored_findings(offer.findings),
        "digests": offer.digests,
        "lost": offer.lost,
        "chosen": list(offer.chosen.items()),
    }


def read_offer(kept: dict[str, Any]) -> Offer:
    return Offer(
        key=kept["key"],
        made_at=datetime.fromisoformat(kept["made_at"]),
        part=kept["part"],
        run_id=kept["run_id"],
        page_id=kept["page_id"],
        capture_id=kept["capture_id"],
        findings=read_findings(kept["findings"]),
        digests=kept["digests"],
        lost=kept["lost"],
        chosen=dict(kept["chosen"]),
    )
