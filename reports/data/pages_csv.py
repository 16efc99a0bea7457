"""A row for every page, as CSV."""

import csv
from collections.abc import Mapping
from io import StringIO

from analysis.base.plain_text import one_line
from analysis.base.secrets import hide
from analysis.base.times import format_time
from analysis.base.verdicts import Verdict
from reports.data.csv_cells import safe_cell
from reports.data.page_summary import Digest
from snapshots.queries.page_health import Health

_COLUMNS = (
    *("page", "url", "site", "state", "status", "checks", *Verdict),
    *("matched_share", "last_check", "health", "change"),
)


def pages_csv(digests: list[Digest], health: Mapping[int, Health], dashboard: str | None = None) -> bytes:
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for digest in digests:
        writer.writerow([*_row(digest), health.get(digest.page.id, Health.OK), digest.change_url(dashboard)])
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel misreads names that are not ASCII.


def _row(digest: Digest) -> list[object]:
    page = digest.page
    return [
        *(safe_cell(hide(one_line(text))) for text in (page.name, page.url, page.site)),
        page.state,
        digest.status,
        digest.checks,
        *(digest.verdicts[verdict] for verdict in Verdict),
        round(digest.largest_change.share, 6) if digest.largest_change else "",
        format_time(digest.last_checked_at) if digest.last_checked_at else "",
    ]
