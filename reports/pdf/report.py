"""Puts the sheets together as a PDF, with PNGs and a CSV beside it."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages

from analysis.base.errors import DomdriftError
from reports.data.contents import Contents, by_importance
from reports.data.pages_csv import pages_csv
from reports.data.scraper_summary import by_cause
from reports.data.site_summary import sites_of
from reports.figures.sheet import Sheet
from reports.messages.phrases import period
from reports.pdf.output_folder import CSV_FILE, PDF_FILE, Folder, png_name, scraper_png_name
from reports.pdf.page_sheet import page_sheet
from reports.pdf.page_table import list_sheets
from reports.pdf.scraper_sheet import scraper_sheet
from reports.pdf.scraper_table import wrapper_sheets
from reports.pdf.sites_sheet import sites_sheet
from reports.pdf.summary_sheet import summary_sheet
from snapshots.db.store import Store

_MOST_SCRAPER_SHEETS = 30


def write_report(store: Store, out: Path, contents: Contents) -> Path:
    """Write the report's files into that folder, and return the PDF's path."""
    try:
        return _write(store, contents, Folder(out))
    except OSError as error:
        cure = "Check that it is a folder that you can write to, and that the disk has room."
        raise DomdriftError(f"The report could not be written to {out}: {error.strerror or error}. {cure}") from error


def _write(store: Store, contents: Contents, folder: Folder) -> Path:
    folder.refuse_others_files()
    document = BytesIO()
    metadata = {"Title": f"domdrift report, {period(contents.since, contents.until)}", "Creator": "domdrift"}
    with PdfPages(document, metadata=metadata) as pdf:
        for number, (png, sheet) in enumerate(_sheets(store, contents), start=1):
            if png:
                folder.write_png(png, sheet)
            sheet.footer(f"domdrift · {contents.scope}", number)
            pdf.savefig(sheet.figure)
    folder.write(CSV_FILE, pages_csv(by_importance(contents.digests), contents.health, contents.dashboard))
    path = folder.write(PDF_FILE, document.getvalue())
    folder.remove_stale_pngs()
    return path


def _sheets(store: Store, contents: Contents) -> Iterator[tuple[str | None, Sheet]]:
    """Each with the name of its PNG, if it has one. They are made one at a time, to bound memory."""
    yield "summary.png", summary_sheet(contents)
    for sheet in wrapper_sheets(contents):
        yield None, sheet
    for cause in [cause for cause in by_cause(contents.scrapers) if cause.is_registered][:_MOST_SCRAPER_SHEETS]:
        yield (
            scraper_png_name(cause.incident_id, cause.name),
            scraper_sheet(store, cause, contents.since, contents.until),
        )
    if sites := sites_of(contents.digests):
        yield "across-sites.png", sites_sheet(sites)
    for digest in contents.detailed:
        yield png_name(digest.page), page_sheet(store, digest, contents.since, contents.until)
    for sheet in list_sheets(contents.rest):
        yield None, sheet
