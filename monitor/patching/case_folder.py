"""The folder of a case: `case.json`, and a file for each page of its recordings. Only its owner can read it."""

import gzip
import json
import os
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from analysis.base.errors import InputError
from analysis.base.secrets import VARIABLE, hide_in, hide_values
from analysis.items.output import ScraperRequest
from analysis.items.recording import Answer, Recording, page_answer, recording_of_pages
from monitor.base.page_files import read_page_file
from monitor.scrapers.hidden_values import HiddenValues
from monitor.scrapers.interpreters import python_for
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.scraper import Scraper, ScraperKind
from snapshots.tables.recordings import read_recording, stored_recording

CASE_FILE = "case.json"
VERSION = 2


class CaseWriter:
    def __init__(self, folder: Path, hidden: HiddenValues, *, compressed: bool = False) -> None:
        if folder.exists() and not (folder / CASE_FILE).exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists, and holds something else than a case. Give a new folder.")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        self._folder, self._hidden, self._compressed = folder, hidden, compressed

    def write(self, name: str, content: bytes) -> None:
        (file := self._folder / name).unlink(missing_ok=True)
        file.touch(0o600)
        file.write_bytes(content)

    def write_json(self, name: str, document: object) -> None:
        text = json.dumps(document, indent=2, ensure_ascii=False, default=str)
        self.write(name, (hide_values(text, self._hidden.values) + "\n").encode(errors="replace"))

    def write_description(self, scraper: Scraper, landmark: str, more: dict[str, Any]) -> None:
        """`landmark` is a file by which the scraper's source can be known in another place."""
        told = asdict(replace(scraper, writable=(), home=None))
        told |= {key: hide_in(dict(told[key])) for key in ("arguments", "settings")}
        near = os.path.relpath(scraper.source.resolve(), self._folder.resolve())
        self.write_json(
            CASE_FILE, {"version": VERSION, "scraper": told, "landmark": landmark, "source_from_here": near} | more
        )

    def stored_replay(self, side: str, replay: Replay) -> dict[str, Any]:
        """Write its pages. The one of interest is named after the side, as in `new.html`."""
        numbers, page = count(1), replay.page

        def keep_body(answer: Answer) -> str:
            if not answer.body:
                return ""
            ending = next(
                (kind for kind in ("html", "json", "xml") if kind in (answer.header("content-type") or "html")), "body"
            )
            name = f"{side}.{ending}" if answer is page else f"{side}_fetched_{next(numbers)}.{ending}"
            body = hide_values(answer.body.decode("latin-1"), self._hidden.values).encode("latin-1", "replace")
            self.write(name + ".gz" * self._compressed, gzip.compress(body, mtime=0) if self._compressed else body)
            return name + ".gz" * self._compressed

        further = recording_of_pages(
            replay.recording.at,
            [self._hidden.answer(answer) for answer in replay.further.fetched.values()] if replay.further else [],
        )
        return {
            "recording": stored_recording(replay.recording, keep_body),
            "visit": replay.visit,
            "callback": replay.callback,
            "further": stored_recording(further, keep_body),
        }


def read_description(folder: Path) -> dict[str, Any]:
    kept: dict[str, Any] = json.loads((folder / CASE_FILE).read_bytes())
    if kept["version"] > VERSION:
        raise InputError(f"{folder} was written by a later release. Upgrade domdrift.")
    return kept


def read_scraper(folder: Path, kept: dict[str, Any], source: Path | None, python: Path | None) -> Scraper:
    """Return the case's scraper, in the checkout at hand. Variables that are not set here get stand-ins."""
    told = kept["scraper"]
    near = (Path.cwd(), folder.resolve() / kept.get("source_from_here", "."), *folder.resolve().parents)
    source = source or next((path for path in near if (path / kept["landmark"]).is_file()), Path(told["source"]))
    pairs = {key: tuple(told.get(key, {}).items()) for key in ("arguments", "settings")}
    lists = {key: tuple(told.get(key, ())) for key in ("env", "allow", "writable")}
    scraper = Scraper(
        **told | pairs | lists | {"kind": ScraperKind(told["kind"]), "source": source.resolve(), "python": None}
    )
    for name in (*scraper.env, *VARIABLE.findall(json.dumps(pairs))):
        os.environ.setdefault(name, f"${{{name}}}")
    return (
        replace(scraper, python=python or python_for(scraper.source, Path(told["python"])))
        if told["python"]
        else scraper
    )


def read_replay(folder: Path, kept: dict[str, Any]) -> tuple[Replay, list[Answer]]:
    """Return it with the pages that only a patched scraper asks for."""

    def read_body(answer: Answer) -> bytes:
        return _read_file(folder, answer.body.decode()) if answer.body else b""

    if "recording" not in kept:
        return _replay_of_version_1(folder, kept), []
    further = read_recording(kept["further"], read_body).answers
    return Replay(read_recording(kept["recording"], read_body), kept["visit"], kept["callback"]), list(further)


def _read_file(folder: Path, name: str) -> bytes:
    file = folder / Path(name).name
    return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else read_page_file(file)


def _replay_of_version_1(folder: Path, kept: dict[str, Any]) -> Replay:
    def answer(told: dict[str, Any]) -> Answer:
        request = ScraperRequest(**{name: value for name, value in told["request"].items() if name != "headers"})
        return replace(
            page_answer(request, _read_file(folder, told["body"]), told["content_type"], told["status"]),
            url=told["final_url"],
        )

    page, parents = answer(kept["response"]), list(map(answer, kept["parents"]))
    recording: Recording = recording_of_pages(datetime.now(UTC), [*parents, page, *map(answer, kept["answers"])])
    if page.request.callback:
        return Replay(replace(recording, entry=None if parents else page.request), len(parents), page.request.callback)
    return Replay(replace(recording, page=page, url=page.request.url))
