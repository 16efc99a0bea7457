"""Tells the ids and class names that a person chose from those that a build tool or a database made."""

import re
from functools import lru_cache

# What CSS-in-JS libraries and frameworks put before their hashes.
_GENERATED = re.compile(
    r"(?:css|sc|jsx|jss|svelte|astro|emotion|styled|ng-tns|ng-star|data-v|radix|headlessui|yui|w-node|react-aria)[-_].*"
    r"|(?:jss|ember|ext-gen|ext-comp-|mui-|uid-?|u_|js_|mount_)\d.*|_(?=[a-z]*\d)[\w-]{3,8}|(?:[:«][rR]|_[rR]_).{0,14}[:»_].*"
)
# A readable stem before a hash, as CSS Modules and styled-components write them.
_HASHED_TAIL = re.compile(r"-sc-[^\W_]{5,8}-\d.*|(?:___?|--)(?=[\w-]*[A-Z0-9])(?![A-Z]?[a-z]+-?\d{0,2}$)[\w-]{5}$")
# They say how an element is just now, and not what it is.
_STATE = re.compile(
    r"(?:.*[-_])?(?:active|selected|current|open|odd|even|first|last|focus|hover|loaded|expanded|collapsed)"
    r"|(?:is|has|no)-.*|js|clearfix|lazy(?:load(?:ed)?)?"
)
# WordPress and its like list a post's own categories among its classes.
_ABOUT_THE_RECORD = re.compile(r"(?:tag|category|product_cat|product_tag)-.*")
# Tailwind's and Bootstrap's kind: each sets one property, as `mt-4` and `md:flex` do, and says nothing of the content.
_AMOUNT = r"(?:n?\d[\d.]*(?:px|r?em|x[ls])?|auto|full|px|screen|fit|min|max|none|x*[sl]|sm|md|lg|base|first|last)"
_PLACE = r"(?:start|end|center|between|around|evenly|stretch|baseline|left|right|top|bottom|middle|justify)"
_UTILITY = re.compile(
    r"[^_]*[:\[/].*|!.*|-?(?:[mp][trblxyse]?|g[xy]?|gap|space|(?:m(?:in|ax)-|[mv])?[wh]|size|z|order|inset|top|left|right"
    r"|bottom|cols?|offset|(?:col|row)-(?:span|start|end)|(?:grid|row)-(?:cols|rows)|columns|basis|opacity|text|fs|lh"
    rf"|line-clamp|translate|scale|rotate|duration|delay)(?:-(?:[xy]|xs|sm|md|lg|x+l))*-{_AMOUNT}"
    rf"|(?:text|items|justify|self|content|place|align|float|object)(?:-(?:items|content|self|sm|md|lg|xl))*-{_PLACE}"
    r"|(?:bg|font|fw|d|flex|rounded|shadow|border|ring|divide|leading|tracking|cursor|overflow|whitespace|transition"
    r"|aspect|position|pointer-events|ease|decoration|grow|shrink)-[a-z\d.-]+|text-(?:[a-z]+-\d{2,3}.*|white|black|gr[ae]y"
    r"|muted|primary|secondary|dark|light|nowrap|truncate|uppercase)|(?:inline-)?(?:flex|grid|block)|inline|hidden|relative"
    r"|absolute|fixed|sticky|rounded|shadow|border|transition|truncate|uppercase|capitalize|underline|italic|grow|sr-only"
)
_PIECE = re.compile(r"[A-Za-z0-9]+")
_SWITCH = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CAMEL_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONSONANT = "[b-df-hj-np-tv-xz]"
_UNSPEAKABLE = re.compile(rf"{_CONSONANT}{{6}}|^{_CONSONANT}{{5}}|q[^ul]|j[b-df-hj-nv-z]|[bcdfgkpt][xj]{_CONSONANT}")
_DIGITS = re.compile(r"\d+")


@lru_cache(maxsize=20_000)
def stem(name: str) -> str:
    """What is left of an id or class name without its hashes and numbers; empty if that is nothing."""
    if _GENERATED.fullmatch(name):
        return ""
    kept = _PIECE.sub(lambda piece: "" if _is_hash(piece[0]) else piece[0], _HASHED_TAIL.sub("", name))
    kept = _DIGITS.sub("", kept).strip("-_:.")
    return kept if any(char.isalpha() for char in kept) else ""


def is_handwritten(name: str) -> bool:
    """Whether the name can be expected to outlast the next build and the next record."""
    return not re.search(r"\d{3}", name) and stem(name) == _DIGITS.sub("", name).strip("-_:.") != ""


@lru_cache(maxsize=20_000)
def is_utility(class_name: str) -> bool:
    return bool(_UTILITY.fullmatch(class_name))


@lru_cache(maxsize=20_000)
def template_names(element_id: str, classes: str) -> tuple[str, ...]:
    """The meaningful ones, without the styling utilities."""
    return names_of(element_id, " ".join(name for name in classes.split() if not is_utility(name)))


def is_passing(class_name: str) -> bool:
    return bool(_STATE.fullmatch(class_name) or _ABOUT_THE_RECORD.fullmatch(class_name))


@lru_cache(maxsize=20_000)
def names_of(element_id: str, classes: str) -> tuple[str, ...]:
    """The meaningful ones, as `#id` and `.class`, in a fixed order."""
    written = classes.split()
    stems = {stem(name) for name in written if not is_passing(name)}
    # Where most of many names are hashes, the rest are hashes that happen to read like words.
    if len(written) >= 4 and sum(not stem(name) for name in written) > 0.6 * len(written):
        stems = {name for name in stems if "-" in name or "_" in name}
    own = stem(element_id) if element_id else ""
    return (*([f"#{own}"] if own else []), *sorted(f".{name}" for name in stems if name))


def _is_hash(piece: str) -> bool:
    if len(piece) < 5:
        return False
    if len(_SWITCH.findall(piece)) >= 2 or re.fullmatch(r"(?=.*\d)[0-9a-f]{6,}|\d+[A-Za-z]{4,}", piece):
        return True
    if len(piece) > 8:
        return False
    words = _CAMEL_WORD.findall(piece)
    short = len(words) >= 2 and max(map(len, words)) < 5
    if short and (len(piece) / len(words) < 2.5 or not all(map(_is_word, words))):
        return True
    return any(_UNSPEAKABLE.search(word.lower()) for word in words)


def _is_word(word: str) -> bool:
    """Or a usual abbreviation of one."""
    return bool(re.search("[aeiouy]", word, re.IGNORECASE)) or (len(word) >= 3 and not word.isupper())
