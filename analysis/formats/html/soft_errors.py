"""Pages that are served with 200 in place of the page: cut-off, empty, error, challenge, consent and login pages.

Size and structure decide. Words only help, and name the kind.
"""

import re
from dataclasses import dataclass

from analysis.base.outages import Cause, Outage
from analysis.base.page_input import PageInput
from analysis.base.plain_text import counted, one_line
from analysis.dom.main_content import Content
from analysis.dom.parsed_page import ParsedPage
from analysis.dom.tree import StructureTree
from analysis.formats.page_format import PageSizes

_CHALLENGE_MARKUP = re.compile(
    rb"cf[-_]chl|cf-browser-verification|cf-turnstile|captcha|_Incapsula_Resource|awswaf|anubis_challenge|ddos-guard"
)
_CHALLENGE_TITLE = re.compile(
    r"(?i)just a moment|attention required|checking your browser|are you (?:a )?(?:robot|human)"
)
_ERROR_TITLE = re.compile(
    r"^\W*(?:error\W+|http\W+)?(?:40[0-9]|410|429|5[0-2]\d)(?:\W+(?:error|not|forb|bad|serv|inter|gate|too|page)|\W*$)"
    r"|^\W*(?:error|forbidden|maintenance|not found)\W*$|page not found|access denied|bad gateway|gateway time-?out"
    r"|(?:service|temporarily) unavailable|internal server error|too many requests|database (?:connection|error)"
    r"|(?:under|down for|scheduled|undergoing) maintenance|maintenance mode|be (?:right )?back (?:soon|shortly)"
    r"|something went wrong|" + _CHALLENGE_TITLE.pattern.removeprefix("(?i)"),
    re.IGNORECASE,
)
_ERROR_NAME = re.compile(
    r"(?i)(?<!t)error(?![-_]?bound)|not[-_]?found|(?<![\d])404(?!\d)|maintenance[-_]?(?:page|mode)"
)
_LOGIN_URL = re.compile(r"(?i)log[-_]?[io]n|sign[-_]?[iu][np]|auth|regist|session|account")
_FRONT_PAGE = re.compile(r"(?:https?:)?//[^/]+/?|/")
_FRAME_TAGS = frozenset({"header", "nav", "footer"})
_CONSENT_WORD = re.compile(r"cookie|consent|einwilligung", re.IGNORECASE)
_OPEN_TAG_AT_END = re.compile(rb"<[a-zA-Z/][^<>]*\Z")
_END_TAGS = (b"</body", b"</html", b"</BODY", b"</HTML")

# No soft error page seen had more main text than this; consent walls come closest.
_LONGEST_SOFT_ERROR = 3_000
_LONGEST_NOTICE = 700
# A redesign keeps most of the page's text. Those seen kept a quarter or more, and soft errors an eighth or less.
_COLLAPSE = 0.2
_HEADINGS_TRIED = 3


@dataclass(frozen=True)
class SoftErrorCheck:
    body: bytes
    tree: StructureTree
    content: Content
    sizes: PageSizes

    @classmethod
    def of(cls, page_input: PageInput, parsed: ParsedPage) -> "SoftErrorCheck":
        body, tree, content = page_input.body or b"", parsed.tree, parsed.content
        columns, tags = tree.columns, tree.columns.tags
        title = next((columns.texts[index] for index in columns.children(1) if tags[index] == "title"), "")
        inputs = [columns.elements[index] for index in content.indexes if tags[index] == "input"]
        sizes = PageSizes(
            size=len(body),
            closed=any(body.rfind(tag) > len(body) / 2 for tag in _END_TAGS),
            title=one_line(" ".join(title.split()), 80),
            heading=_heading_of(content),
            nodes=len(tree),
            main_nodes=len(content.indexes),
            characters=content.characters,
            page_characters=content.page_characters,
            asks_password=any((field.attr("type") or "").lower() == "password" for field in inputs),
            ends_in_tag=body[-200:].rstrip().endswith(b">"),
        )
        return cls(body, tree, content, sizes)

    def on_its_own(self, asked_url: str | None = None) -> Outage | None:
        """Why it cannot be the page, with no history to go by."""
        now = self.sizes
        if not now.closed and b"<html" in self.body[:2000].lower() and _OPEN_TAG_AT_END.search(self.body[-2000:]):
            return Outage(Cause.CUT_OFF, "the page is cut off in the middle of a tag")
        if now.characters > _LONGEST_NOTICE:
            return None
        if self._is_shell():
            return self._kind().followed_by("; if the page needs scripts, fetch it with `domdrift edit PAGE --browser`")
        if self._is_blank():
            return Outage(Cause.EMPTY, "the page is empty")
        if now.asks_password and now.characters < 400 and not _LOGIN_URL.search(asked_url or "login"):
            return self._kind().followed_by("; if that is the page to watch, run `domdrift accept PAGE`")
        challenge = now.nodes < 60 and now.page_characters < 300 and _CHALLENGE_MARKUP.search(self.body)
        return self._kind() if challenge or self._says_error() else None

    def against(self, usual: PageSizes, loss: float) -> Outage | None:
        """Why it is not the page that `usual` measured. `loss` is how much of that one's template it lacks."""
        now = self.sizes
        if self._is_cut_off(usual):
            return Outage(Cause.CUT_OFF, f"the page is cut off, at {now.size / usual.size:.0%} of its usual size")
        if now.characters > _LONGEST_SOFT_ERROR:
            return None
        text, nodes = now.characters / max(usual.characters, 1), now.main_nodes / max(usual.main_nodes, 1)
        hollow = now.characters < 20 and usual.characters > 200 and (nodes > 0.3 or not now.characters)
        replaced = loss > 0.75 or (now.title != usual.title and (loss > 0.5 or self._says_error()))
        # These can come in the page's own containers.
        replaced |= text < 0.35 and (self._says_error() or (now.asks_password and not usual.asks_password))
        if (
            hollow
            or (loss >= 1 and nodes < 1 and self._is_notice())
            or (replaced and (self._has_collapsed(usual, text, nodes) or self._is_wall(usual, text, loss)))
        ):
            left = f"{counted(now.characters, 'character')} of main text, down from {usual.characters:,}"
            return self._kind(usual).followed_by(f": {left}" if text < 0.6 else "")
        return None

    def is_short_redesign(self, usual: PageSizes, before: Content) -> bool:
        """Tell whether what little it has is the page's own: its heading and more, or its values in other markup."""
        now = self.sizes
        if usual.heading and now.heading == usual.heading and now.characters > len(now.heading) + 2:
            return True
        places = _places_of_texts(before)
        carried = [text for text, place in _places_of_texts(self.content).items() if places.get(text, place) != place]
        return len(carried) >= 2 and sum(map(len, carried)) > now.characters / 3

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
        # Under another title, less is needed: the frame around a notice often has more links than the page's own.
        if now.title != usual.title and max(text, nodes) < 0.3 and now.characters < 1_200 and lost > 0.35:
            return usual.characters > 100
        return small and suspicious and lost > 0.7 and usual.characters > 100

    def _is_wall(self, usual: PageSizes, text: float, loss: float) -> bool:
        now = self.sizes
        if self._says_error() and (loss > 0.5 or text < 0.35):
            return True
        if now.asks_password and not usual.asks_password and now.characters < 1_200 and (loss >= 1 or text < 0.35):
            return True
        if text < 0.7 and now.page_characters < _LONGEST_NOTICE and self.on_its_own():
            return True
        return loss >= 1 and self._asks_consent() and not _CONSENT_WORD.search(usual.title) and self._is_bare()

    def _kind(self, usual: PageSizes | None = None) -> Outage:
        """What the page's usual frame holds, such as a cookie notice or a captcha's script, names nothing."""
        now = self.sizes
        title = f" titled “{now.title}”" if now.title else ""
        is_in_frame = usual is not None and now.title == usual.title and now.nodes > 25
        if _CHALLENGE_TITLE.search(now.title):
            return Outage(Cause.BOT_CHALLENGE, "a bot challenge came instead")
        if self._says_error():
            return Outage(Cause.ERROR_PAGE, f"an error or maintenance page{title} came instead")
        if now.asks_password and not (usual and usual.asks_password):
            return Outage(Cause.LOGIN_WALL, "a login page came instead")
        if not is_in_frame and now.page_characters < 300 and _CHALLENGE_MARKUP.search(self.body[:50_000]):
            return Outage(Cause.BOT_CHALLENGE, "a bot challenge came instead")
        if self._asks_consent():
            return Outage(Cause.CONSENT_WALL, "a consent wall came instead")
        if not is_in_frame and self._is_shell():
            return Outage(Cause.APP_SHELL, "an app shell that did not render came instead")
        return Outage(Cause.CONTENT_MISSING, "the main content is missing")

    def _says_error(self) -> bool:
        """In its title or heading, or in the names of its markup, which are English in any language."""
        is_short = self.sizes.characters < _LONGEST_NOTICE
        heading = self.tree.root.element.select_one("h1") if is_short else None
        if any(_ERROR_TITLE.search(text[:200]) for text in (self.sizes.title, heading.text if heading else "")):
            return True
        named = (node for node in self.content.nodes if is_short and _ERROR_NAME.search(f"{node.id} {node.classes}"))
        texts = self.tree.columns.texts
        held = {index for node in named for index in range(node.index, node.index + node.size)}
        return sum(len(texts[index]) for index in held) > max(self.sizes.characters / 2, 10)

    def _asks_consent(self) -> bool:
        """Where the main content is empty, the question must be most of the page, and not just its usual notice."""
        has_main = self.sizes.characters > 100
        main = self.content.nodes if has_main else self.tree.nodes
        mentions = {node: len(found) for node in main if (found := _CONSENT_WORD.findall(node.text))}
        is_most = has_main or sum(len(node.text) for node in mentions) > self.sizes.page_characters / 2
        return is_most and sum(mentions.values()) >= 2 and any(node.tag in ("button", "form") for node in main)

    def _is_bare(self) -> bool:
        """With too few elements to be a page that merely has a notice about cookies on it."""
        return len(self.content.texts) < 15

    def _is_shell(self) -> bool:
        few = self.sizes.page_characters < 30 and self.tree.columns.tags.count("a") < 3
        runs = self.tree.root.element.select_one("script[src], noscript") or self.sizes.size > 2_000
        return bool(self.tree.script_nodes and runs) and (not self._has_own_text() if few else self._awaits_app())

    def _awaits_app(self) -> bool:
        """It has only its frame, around an empty element that scripts are to fill."""
        if self.sizes.characters > 100:
            return False
        inner = [
            node for node in self.content.nodes if _FRAME_TAGS.isdisjoint(up.tag for up in (node, *node.ancestors()))
        ]
        mounts = (node for node in inner if node.tag == "main" or (node.tag == "div" and node.id) or "-" in node.tag)
        has_pictures = any(
            node.element.select_one("img, video, canvas, iframe, form") for node in inner if node.size < 9
        )
        return not any(node.text for node in inner) and not has_pictures and any(node.size == 1 for node in mounts)

    def _has_own_text(self) -> bool:
        texts = [text.lower() for text in self.tree.columns.texts[self.tree.body.index :] if text]
        return len(texts) > 1 or any("load" not in text and not text.endswith(("...", "…")) for text in texts)

    def _is_blank(self) -> bool:
        body = self.tree.body
        return not body.children and not body.text and not body.element.select_one("img, svg")


def _heading_of(content: Content) -> str:
    """Return the first heading of the main content, or nothing if it has none of its own."""
    root, elements = content.tree.root.element, content.tree.columns.elements
    for tag in ("h1", "h2"):
        for heading in root.select(tag)[:_HEADINGS_TRIED]:
            if any(_FRONT_PAGE.fullmatch(link.attr("href") or "") for link in heading.select("a")):
                continue  # It is the site's name, which a notice keeps too.
            if heading.parent in elements and content.is_main[elements.index(heading.parent)]:
                return one_line(" ".join(heading.text.split()), 80)
    return ""


def _places_of_texts(content: Content) -> dict[str, tuple[str, str]]:
    """Return each text with the markup around it, which is the same in the frame that an error page keeps."""
    return {node.text: (node.label, node.parent.label) for node in content.nodes if node.text and node.parent}
