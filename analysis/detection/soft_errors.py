"""Pages that are served with 200 in place of the page: cut-off, empty, error, challenge, consent and login pages.

Size and structure decide. Words only help, and name the kind.
"""

import re
from dataclasses import dataclass

from analysis.base.plain_text import counted, one_line
from analysis.detection.outages import Cause, Outage
from analysis.dom.main_content import Content
from analysis.dom.tree import StructureTree

_CHALLENGE_MARKUP = re.compile(
    rb"cf[-_]chl|cf-browser-verification|cf-turnstile|captcha|_Incapsula_Resource|awswaf|anubis_challenge|ddos-guard"
)
_ERROR_TITLE = re.compile(
    r"^\W*(?:error\W+|http\W+)?(?:40[0-9]|410|429|5[0-2]\d)(?:\W+(?:error|not|forb|bad|serv|inter|gate|too|page)|\W*$)"
    r"|^\W*(?:error|forbidden|maintenance|not found)\W*$|page not found|access denied|bad gateway|gateway time-?out"
    r"|(?:service|temporarily) unavailable|internal server error|too many requests|database (?:connection|error)"
    r"|(?:under|down for|scheduled|undergoing) maintenance|maintenance mode|be (?:right )?back (?:soon|shortly)"
    r"|something went wrong|just a moment|attention required|checking your browser|are you (?:a )?(?:robot|human)",
    re.IGNORECASE,
)
_CONSENT_WORD = re.compile(r"cookie|consent|einwilligung", re.IGNORECASE)
_OPEN_TAG_AT_END = re.compile(rb"<[a-zA-Z/][^<>]*\Z")
_END_TAGS = (b"</body", b"</html", b"</BODY", b"</HTML")

# No soft error page seen had more main text than this; consent walls come closest.
_LONGEST_SOFT_ERROR = 3_000
_LONGEST_NOTICE = 700
# A redesign keeps most of the page's text. Those seen kept a quarter or more, and soft errors an eighth or less.
_COLLAPSE = 0.2


@dataclass(frozen=True)
class PageSizes:
    """A page's sizes, which its next capture is held against."""

    size: int
    closed: bool
    title: str
    nodes: int
    main_nodes: int
    characters: int
    page_characters: int
    asks_password: bool
    ends_in_tag: bool = False

    @classmethod
    def of(cls, body: bytes, tree: StructureTree, content: Content) -> "PageSizes":
        columns, tags = tree.columns, tree.columns.tags
        title = next((columns.texts[index] for index in columns.children(1) if tags[index] == "title"), "")
        inputs = [columns.elements[index] for index in content.indexes if tags[index] == "input"]
        return cls(
            size=len(body),
            closed=any(body.rfind(tag) > len(body) / 2 for tag in _END_TAGS),
            title=one_line(" ".join(title.split()), 80),
            nodes=len(tree),
            main_nodes=len(content.indexes),
            characters=content.characters,
            page_characters=content.page_characters,
            asks_password=any((field.attr("type") or "").lower() == "password" for field in inputs),
            ends_in_tag=body[-200:].rstrip().endswith(b">"),
        )


@dataclass(frozen=True)
class SoftErrorCheck:
    body: bytes
    tree: StructureTree
    content: Content
    sizes: PageSizes

    def on_its_own(self) -> Outage | None:
        """Why it cannot be the page, with no history to go by."""
        now = self.sizes
        if not now.closed and b"<html" in self.body[:2000].lower() and _OPEN_TAG_AT_END.search(self.body[-2000:]):
            return Outage(Cause.CUT_OFF, "the page is cut off in the middle of a tag")
        if now.page_characters > _LONGEST_NOTICE:
            return None
        if self._is_shell():
            return self._kind().followed_by("; if the page needs scripts, fetch it with `domdrift edit PAGE --browser`")
        if self._is_blank():
            return Outage(Cause.EMPTY, "the page is empty")
        challenge = now.nodes < 60 and now.page_characters < 300 and _CHALLENGE_MARKUP.search(self.body)
        return self._kind() if challenge or self._error_title() else None

    def against(self, usual: PageSizes, loss: float) -> Outage | None:
        """Why it is not the page that `usual` measured. `loss` is how much of that one's template it lacks."""
        now = self.sizes
        if self._is_cut_off(usual):
            return Outage(Cause.CUT_OFF, f"the page is cut off, at {now.size / usual.size:.0%} of its usual size")
        if now.characters > _LONGEST_SOFT_ERROR:
            return None
        text, nodes = now.characters / max(usual.characters, 1), now.main_nodes / max(usual.main_nodes, 1)
        hollow = now.characters < 20 and usual.characters > 200 and (nodes > 0.3 or not now.characters)
        replaced = loss > 0.75 or (now.title != usual.title and (loss > 0.5 or self._error_title()))
        # These can come in the page's own containers.
        replaced |= text < 0.35 and (self._error_title() or (now.asks_password and not usual.asks_password))
        if (
            hollow
            or (loss >= 1 and nodes < 1 and self._is_notice())
            or (replaced and (self._has_collapsed(usual, text, nodes) or self._is_wall(usual, text, loss)))
        ):
            left = f"{counted(now.characters, 'character')} of main text, down from {usual.characters:,}"
            return self._kind().followed_by(f": {left}") if text < 0.6 else self._kind()
        return None

    def _is_cut_off(self, usual: PageSizes) -> bool:
        now = self.sizes
        if now.closed or now.size > 0.98 * usual.size:
            return False
        if not now.ends_in_tag:
            return usual.closed or (usual.ends_in_tag and usual.size > 1_000)
        # A minifier also drops the end tags, but it keeps the text.
        return usual.closed and now.title in (usual.title, "") and now.page_characters < 0.9 * usual.page_characters

    def _is_notice(self) -> bool:
        """A heading and a few plain sentences."""
        inner = [node for node in self.content.nodes if self.content.share(node) < 0.85 or not node.children]
        plain = all(node.tag in ("p", "br", "div", "main", "center") and not node.names for node in inner)
        return plain and len(inner) <= 4 and self.sizes.characters < _LONGEST_NOTICE

    def _has_collapsed(self, usual: PageSizes, text: float, nodes: float) -> bool:
        now = self.sizes
        small = (text < _COLLAPSE and nodes < 0.6) or (text < 0.5 and nodes < 0.35 and now.characters < 400)
        # Text that has only passed from the main content to what we take for boilerplate is not lost.
        lost = (usual.page_characters - now.page_characters) / max(usual.characters - now.characters, 1)
        # More than a notice, with nothing else against it, is a shorter page.
        suspicious = now.characters < _LONGEST_NOTICE or text < 0.05 or now.asks_password or self._asks_consent()
        return small and suspicious and lost > 0.7 and usual.characters > 100

    def _is_wall(self, usual: PageSizes, text: float, loss: float) -> bool:
        now = self.sizes
        if self._error_title() and (loss > 0.5 or text < 0.35):
            return True
        if now.asks_password and not usual.asks_password and now.characters < 1_200 and (loss >= 1 or text < 0.35):
            return True
        if text < 0.7 and now.characters < _LONGEST_NOTICE and self.on_its_own():
            return True
        return loss >= 1 and self._asks_consent() and not _CONSENT_WORD.search(usual.title) and self._is_bare()

    def _kind(self) -> Outage:
        title = f" titled “{self.sizes.title}”" if self.sizes.title else ""
        if self.sizes.asks_password:
            return Outage(Cause.LOGIN_WALL, "a login page came instead")
        if self.sizes.page_characters < _LONGEST_NOTICE and _CHALLENGE_MARKUP.search(self.body[:50_000]):
            return Outage(Cause.BOT_CHALLENGE, "a bot challenge came instead")
        if self._error_title():
            return Outage(Cause.ERROR_PAGE, f"an error or maintenance page{title} came instead")
        if self._asks_consent():
            return Outage(Cause.CONSENT_WALL, "a consent wall came instead")
        if self._is_shell():
            return Outage(Cause.APP_SHELL, "an app shell that did not render came instead")
        return Outage(Cause.CONTENT_MISSING, "the main content is missing")

    def _error_title(self) -> bool:
        heading = self.tree.root.element.select_one("h1") if self.sizes.characters < _LONGEST_NOTICE else None
        return any(_ERROR_TITLE.search(text[:200]) for text in (self.sizes.title, heading.text if heading else ""))

    def _asks_consent(self) -> bool:
        main = self.content.nodes if self.sizes.characters > 100 else self.tree.nodes
        mentions = sum(len(_CONSENT_WORD.findall(node.text)) for node in main)
        return mentions >= 2 and any(node.tag in ("button", "form") for node in main)

    def _is_bare(self) -> bool:
        """With too few elements to be a page that merely has a notice about cookies on it."""
        return len(self.content.texts) < 15

    def _is_shell(self) -> bool:
        few = self.sizes.page_characters < 30 and self.tree.columns.tags.count("a") < 3
        runs = self.tree.root.element.select_one("script[src], noscript") or self.sizes.size > 2_000
        return few and bool(self.tree.script_nodes and runs) and not self._has_own_text()

    def _has_own_text(self) -> bool:
        texts = [text.lower() for text in self.tree.columns.texts[self.tree.body.index :] if text]
        return len(texts) > 1 or any("load" not in text and not text.endswith(("...", "…")) for text in texts)

    def _is_blank(self) -> bool:
        body = self.tree.body
        return not body.children and not body.text and not body.element.select_one("img, svg")
