"""Applies the patch that is on offer for a scraper. It writes what was shown, or nothing."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile

from analysis.base.errors import InputError
from analysis.items.findings import Offer
from analysis.patches.edit_check import only_queries_differ
from analysis.patches.patch import Patch, patched
from monitor.home import Home
from monitor.pipeline.scraper_rechecks import recheck_scraper
from monitor.scrapers.trials import read_sources
from monitor.wrappers.projects import RegisteredScraper, all_scrapers


def offered_patch(chosen: list[RegisteredScraper], patch_id: str | None) -> tuple[RegisteredScraper, Offer]:
    """Of one scraper, or of the only one in a project that has a patch."""
    offers = [(found, offer) for found in chosen if (offer := found.row.offer) and offer.findings.diff]
    name = chosen[0].name if len(chosen) == 1 else chosen[0].project.name
    if not offers:
        raise InputError(f"No patch is on offer. `domdrift wrapper check {name}` shows how it stands.")
    if not (offers := [(found, offer) for found, offer in offers if patch_id in (None, offer.findings.patch_id)]):
        raise InputError(f"Another patch is on offer now, so nothing was changed. See `domdrift wrapper check {name}`.")
    if len({offer.findings.diff for _, offer in offers}) > 1:
        raise InputError(f"Several spiders have a patch. Name one: {', '.join(found.name for found, _ in offers)}.")
    return offers[0]


def patched_files(found: RegisteredScraper, offer: Offer) -> dict[Path, bytes]:
    """Raises InputError if one of them has changed since the patch was made."""
    folder = found.scraper.source
    sources = read_sources(folder, ".py")
    files = patched(Patch(offer.findings.diff or "", offer.digests or {}), sources)
    if not all(text and file in sources and only_queries_differ(sources[file], text) for file, text in files.items()):
        raise InputError("The stored patch changes more than queries, so it was not applied. Check the wrapper again.")
    return {(folder / file).resolve(): text or b"" for file, text in files.items()}


def apply_patch(home: Home, found: RegisteredScraper, files: dict[Path, bytes]) -> list[RegisteredScraper]:
    """Then it runs the scrapers that were broken in that source, and gives them."""
    try:
        _write_all(files)
    except OSError as error:
        raise InputError(f"The source cannot be written: {error.strerror}. Apply the patch with `git apply`.") from None
    broken = [one for one in all_scrapers(home) if one.scraper.source == found.scraper.source and one.row.offer]
    for one in broken:
        recheck_scraper(home, one)
    return broken


def _write_all(files: dict[Path, bytes]) -> None:
    """None is replaced until all have been written."""
    drafts = {}
    with ExitStack() as stack:
        for file, text in files.items():
            with NamedTemporaryFile(dir=file.parent, prefix=f".{file.name}.", delete=False) as draft:
                drafts[file] = Path(draft.name)
                stack.callback(drafts[file].unlink, missing_ok=True)
                draft.write(text)
            drafts[file].chmod(file.stat().st_mode)
        for file, written in drafts.items():
            written.replace(file)
