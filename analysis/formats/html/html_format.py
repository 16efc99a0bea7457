"""HTML as a format."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from analysis.base.errors import InputError
from analysis.base.outages import Cause, Outage
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.plain_text import one_line
from analysis.diff.alignment import Alignment, align
from analysis.diff.edit_text import name
from analysis.dom.element_query import select_elements
from analysis.dom.html_parser import Element, parse, too_many_nodes
from analysis.dom.main_content import main_content
from analysis.dom.parsed_page import ParsedPage
from analysis.dom.template import Template, template_of
from analysis.dom.tree import StructureTree, build_tree
from analysis.formats.html import explanation
from analysis.formats.html.empty_lists import emptied_list
from analysis.formats.html.html_text import text_of
from analysis.formats.html.soft_errors import SoftErrorCheck
from analysis.formats.html.template_loss import Aligned, distance, template_loss
from analysis.formats.page_format import Change, Difference, Loss, PageText, Start

# No sensitivity takes a smaller loss for a redesign.
_NOTABLE = 0.5
# Every sensitivity takes this one for a redesign.
_SHORTENED = Loss(1.4, "it has become a short page")


class HtmlFormat:
    title = "HTML"

    def too_large(self, body: bytes, max_nodes: int) -> str | None:
        return too_many_nodes(body, max_nodes)

    def parse(self, body: bytes, content_type: str | None, options: AnalysisOptions) -> ParsedPage:
        root = parse(body, content_type, options.parser)
        regions = _selected(root, options.region) if options.region else []
        for element in [found for selector in options.ignore for found in _selected(root, selector)]:
            if element.tag not in ("html", "head", "body"):
                element.extract()
        if options.region and not any(region.tag in ("html", "body") for region in regions):
            root = _page_of(root, regions)
        tree = build_tree(root)
        return ParsedPage(tree, main_content(tree), region_missing=bool(options.region) and not regions)

    def text(self, parsed: ParsedPage) -> PageText:
        return text_of(parsed)

    def outage(self, page_input: PageInput, whole: ParsedPage) -> Outage | None:
        return SoftErrorCheck.of(page_input, whole).on_its_own(page_input.asked_url)

    def start(self, page_input: PageInput, parsed: ParsedPage) -> Start:
        return Start(template_of(parsed.content), SoftErrorCheck.of(page_input, parsed).sizes, _of_frames(parsed))

    def compare(self, change: Change) -> Difference:
        before, after = change.before, change.after
        check = SoftErrorCheck.of(change.page_input, after)
        if change.same_form and not after.region_missing and _spelled_alike(before, after):
            template, loss = None, Loss()
        else:
            aligned = Aligned(change.alignment, before.content, after.region_missing and not before.region_missing)
            template = template_of(after.content)
            is_aligned = after.region_missing or not change.was_empty
            loss = template_loss(change.usual, template, change.volatility, aligned if is_aligned else None)
        if after.region_missing or before.region_missing or not change.usual_sizes:
            return Difference(check.sizes, template, loss, self._without_region(change))
        found = check.against(change.usual_sizes, 0 if change.same_form else loss.strength)
        plain = Difference(check.sizes, template, loss, found)
        is_missing = found.cause is Cause.CONTENT_MISSING if found else loss.strength >= _NOTABLE or change.was_empty
        if is_missing and (emptied := _with_empty_list(change, plain, check.sizes.title)):
            return emptied
        if found and is_missing and template and check.is_short_redesign(change.usual_sizes, before.content):
            return Difference(check.sizes, template, max(loss, _SHORTENED))
        return plain

    def align(self, old: StructureTree, new: StructureTree) -> Alignment:
        return align(old, new)

    def distance(self, one: Template, other: Template) -> float:
        return distance(one, other)

    def drift(self, origin: Template, template: Template, volatility: Mapping[int, float]) -> Loss:
        return template_loss(origin, template, volatility)

    def reason(self, loss: Loss) -> str:
        return f"the main content has a new template: {loss.words}"

    def summary(self, change: Change) -> str:
        is_same = change.before.tree.root.shape == change.after.tree.root.shape and not change.alignment.changes
        return "" if is_same else explanation.summary(change.alignment, change.before, change.after)

    def details(self, change: Change) -> tuple[str, ...]:
        return explanation.details(change.alignment, change.before, change.after)

    def _without_region(self, change: Change) -> Outage | None:
        """The rest of the page tells a redesign from an outage."""
        if not change.after.region_missing:
            return None
        old, new = (
            SoftErrorCheck.of(one, self.parse(one.body or b"", one.content_type, change.options.whole))
            for one in (change.previous, change.page_input)
        )
        error = new.against(old.sizes, template_loss(template_of(old.content), template_of(new.content), {}).strength)
        if error and error.cause is Cause.CONTENT_MISSING and new.is_short_redesign(old.sizes, old.content):
            return None
        return error


def _with_empty_list(change: Change, plain: Difference, title: str) -> Difference | None:
    """While a short list is empty, the page's template and sizes are remembered as they were with its items."""
    old, new, usual = change.before.content, change.after.content, change.usual_sizes
    if usual is None or _without_counts(title) != _without_counts(usual.title):
        return None
    if change.was_empty:
        has_grown = len(new.indexes) > len(old.indexes) + 2 or new.characters > 2 * old.characters + 20
        is_alike = change.same_form or template_loss(template_of(old), template_of(new), {}).strength < 1
        return Difference(usual, is_empty=True) if is_alike and not has_grown else None
    if listing := emptied_list(old, new):
        return Difference(usual, summary=f"the list in `{name(listing)}` is empty", is_empty=True)
    if not plain.outage and (listing := emptied_list(new, old)):
        return replace(plain, loss=Loss(), summary=f"the list in `{name(listing)}` has items", is_first_full=True)
    return None


def _without_counts(title: str) -> str:
    return "".join(filter(str.isalpha, title))


def _of_frames(parsed: ParsedPage) -> str:
    if parsed.tree.body.tag != "frameset":
        return ""
    sources = ", ".join(frame.attr("src") or "" for frame in parsed.tree.root.element.select("frame[src]"))
    return f"it is only a frameset, so add the pages in its frames to watch them: {one_line(sources, 200)}"


def _selected(root: Element, selector: str) -> list[Element]:
    with suppress(InputError):  # It was written for another format.
        return select_elements(root, selector)
    return []


def _page_of(root: Element, regions: list[Element]) -> Element:
    """A page with the same title, whose body holds only the regions."""
    page, head, body = Element("html"), Element("head"), Element("body")
    page.extend([head, body])
    head.extend(root.select("head > title"))
    chosen = set(regions)
    body.extend([region for region in regions if chosen.isdisjoint(region.ancestors)])
    return page


def _spelled_alike(before: ParsedPage, after: ParsedPage) -> bool:
    return before is after or _classes(before) == _classes(after)


def _classes(parsed: ParsedPage) -> Sequence[str]:
    columns = parsed.tree.columns
    return columns.spread([start.classes for start in columns.start_tags])
