"""Writes a registered wrapper's failing case, or its passing one."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.base.errors import InputError
from monitor.home import Home
from monitor.patching.passing_case import write_passing_case
from monitor.pipeline.wrapper_work import bring_up_to_date
from monitor.wrappers.kinds.sources import Checkouts, kind_of
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.status import present_status
from monitor.wrappers.stored_runs import stored_recording


def write_case(home: Home, wrapper: Wrapper, folder: Path) -> None:
    """Write its failing case if it is broken, and otherwise a passing one."""
    bring_up_to_date(home, [wrapper])
    status = present_status(home, wrapper)
    if status and status.broken:
        kind_of(wrapper, home.limits).write_failing_case(home, status, folder)
        return
    states = sorted(status.states.values(), key=lambda state: -state.summary.item_count) if status else []
    recording = next(filter(None, (stored_recording(home, state.worked_run_id) for state in states)), None)
    if recording is None or not (recording.page or recording.answers):
        raise InputError(f"{wrapper.name} has no recording of a good run. See `domdrift wrapper check {wrapper.name}`.")
    with Checkouts(home.limits) as checkouts:
        write_passing_case(folder, wrapper.scraper, recording, checkouts.run)


def failing_case_zip(home: Home, wrapper: Wrapper) -> bytes:
    with TemporaryDirectory(prefix="domdrift-") as scratch:
        write_case(home, wrapper, Path(scratch, "failing-case"))
        return Path(shutil.make_archive(f"{scratch}/case", "zip", scratch, "failing-case")).read_bytes()
