"""The bookmarks file that every browser exports."""

from html.parser import HTMLParser

from analysis.base.errors import InputError, LineError
from analysis.base.plain_text import counted
from monitor.lists.entries import TITLE, Entry, Sheet

# The browser's own folders say nothing about a page.
_ROOT_MARKS = {"personal_toolbar_folder", "unfiled_bookmarks_folder"}
_DEEPEST = 100


def read_bookmarks(text: str) -> Sheet:
    reader = _Reader()
    try:
        reader.feed(text)
        reader.close()
    except AssertionError:  # How html.parser refuses a declaration.
        raise LineError(reader.getpos()[0], "the markup is damaged. Export the bookmarks again.") from None
    if reader.folders:
        raise InputError("it ends inside a folder, so it was cut short. Export the bookmarks again.")
    skipped = [f"left out {counted(reader.skipped, 'bookmark')} to something other than a web page."]
    return Sheet(reader.entries, skipped if reader.skipped else [])


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.folders: list[str] = []
        self.skipped = 0
        self._heading = ""
        self._opened: tuple[int, dict[str, str | None]] = 0, {}
        self._text: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("a", "h3"):
            self._opened, self._text = (self.getpos()[0], dict(attrs)), []
        elif tag == "dl":
            self.folders.append(self._heading)
            self._heading = ""
            if len(self.folders) > _DEEPEST:
                raise InputError(f"its folders are nested more than {_DEEPEST} deep. Export the bookmarks again.")

    def handle_data(self, data: str) -> None:
        self._text.append(data)

    def handle_endtag(self, tag: str) -> None:
        if tag == "dl":
            del self.folders[-1:]
        elif tag in ("a", "h3"):
            (line, attributes), text = self._opened, " ".join("".join(self._text).split())
            self._opened, self._text = (line, {}), []
            if tag == "h3":
                self._heading = "" if _ROOT_MARKS & set(attributes) else text
            elif (url := (attributes.get("href") or "").strip()).lower().startswith(("http:", "https:")):
                tags = [*self.folders, *(attributes.get("tags") or "").split(",")]
                self.entries.append(Entry(line, {"url": url, TITLE: text, "tags": tags}))
            else:
                self.skipped += 1
