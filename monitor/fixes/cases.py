"""Writes a registered scraper's failing case, or its passing one."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.base.errors import InputError
from monitor.home import Home
from monitor.patching.failing_case import write_failing_case
from monitor.patching.findings import findings_of
from monitor.patching.passing_case import write_passing_case
from monitor.pipeline.scraper_work import bring_up_to_date
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_offers import diagnosis_of
from monitor.wrappers.scraper_status import present_status
from monitor.wrappers.stored_runs import stored_recording


def write_case(home: Home, found: RegisteredScraper, folder: Path) -> bool:
    """Write its failing case if it is broken, and otherwise a passing one. Return whether it is a failing one."""
    bring_up_to_date(home, [found])
    status = present_status(home, found)
    if status and status.broken:
        if (diagnosis := diagnosis_of(home, status)) is None:
            raise InputError(f"{found.name} has no recording of its break. Run `domdrift check` for a new one.")
        findings = findings_of(diagnosis, found.scraper, status.broken[status.worst].blame)
        write_failing_case(folder, found.scraper, diagnosis, findings)
        return True
    states = sorted(status.states.values(), key=lambda state: -state.summary.item_count) if status else []
    recording = next(filter(None, (stored_recording(home, state.worked_run_id) for state in states)), None)
    if recording is None or not (recording.page or recording.answers):
        raise InputError(f"{found.name} has no recording of a good run. See `domdrift wrapper check {found.name}`.")
    write_passing_case(folder, found.scraper, recording, home.clock)
    return False


def failing_case_zip(home: Home, found: RegisteredScraper) -> bytes:
    with TemporaryDirectory(prefix="domdrift-") as scratch:
        write_case(home, found, Path(scratch, "failing-case"))
        return Path(shutil.make_archive(f"{scratch}/case", "zip", scratch, "failing-case")).read_bytes()
