"""Makes anyone's text drawable: finds fonts for it, measures it and cuts it to fit."""

from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font

from analysis.base.plain_text import one_line
from analysis.base.secrets import hide

BASE_FAMILY = "DejaVu Sans"  # It comes with matplotlib.
_CJK_FAMILIES = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
    "Hiragino Sans GB",
    "Droid Sans Fallback",
)
_CJK_FILES = (
    "notosanscjk",
    "notosanssc",
    "sourcehansans",
    "wqy-",
    "arial unicode",
    "hiragino sans gb",
    "droidsansfall",
)
# More than any line holds, so that a huge text costs no more than a long one.
_LONGEST_LINE = 300


def printable(text: str) -> str:
    """Return a text on one line, without its secrets, and without the backticks that mark code in a reason."""
    return hide(one_line(text)).replace("`", "")


def in_two_lines(text: str, width: float, size: float, *, bold: bool = False) -> list[str]:
    """Break a text at the last space that fits, if it is too wide for one line. The second line may be any length."""
    text = printable(text)
    first = fit(text, width, size, bold=bold)
    start = first.rpartition(" ")[0]
    if first == text or not text.startswith(start) or len(start) < len(first) / 2:
        return [text]
    return [start, text[len(start) + 1 :]]


def fit(text: str, width: float, size: float, *, bold: bool = False) -> str:
    """Cut a text to one line of at most `width` points. A character that no font has is spelled as its code point."""
    text = printable(text)
    if len(text) > 2 * _LONGEST_LINE:
        text = text[:_LONGEST_LINE] + text[-_LONGEST_LINE:]
    pieces = [char if _advance(char, bold) is not None else f"<{ord(char):04X}>" for char in text]
    ends = list(accumulate(width_of(piece, size, bold=bold) for piece in pieces))
    if not ends or ends[-1] <= width:
        return "".join(pieces)
    # Names and URLs often differ only at their end, so the cut spares it, unless the text is a sentence.
    room = width - width_of("…", size, bold=bold)
    tail = 0 if text.count(" ") > 2 else room / 3
    start = "".join(piece for piece, end in zip(pieces, ends, strict=True) if end <= room - tail)
    finish = "".join(piece for piece, before in zip(pieces[1:], ends, strict=False) if ends[-1] - before < tail)
    return f"{start.rstrip()}…{finish}"


def width_of(text: str, size: float, *, bold: bool = False) -> float:
    return size * sum(_advance(char, bold) or 0 for char in text)


def font_for(text: str, size: float, *, bold: bool = False) -> FontProperties:
    plain = all(_face(BASE_FAMILY, bold).get_char_index(ord(char)) for char in text)
    families = [BASE_FAMILY] if plain else [BASE_FAMILY, *fallback_families()]
    return FontProperties(family=families, size=size, weight="bold" if bold else "normal")


@cache
def fallback_families() -> tuple[str, ...]:
    """The best CJK font on this machine, if there is one. Naming a missing font would log a warning for each text."""
    if not _known_cjk_families():  # matplotlib's list of fonts may be older than the font.
        for path in font_manager.findSystemFonts():
            if Path(path).name.lower().startswith(_CJK_FILES):
                try:
                    font_manager.fontManager.addfont(path)
                except (OSError, RuntimeError):
                    continue
    return _known_cjk_families()[:1]


def _known_cjk_families() -> tuple[str, ...]:
    fonts = font_manager.fontManager.ttflist
    known = {font.name for font in fonts if font.name in _CJK_FAMILIES and Path(font.fname).exists()}
    return tuple(family for family in _CJK_FAMILIES if family in known)


@lru_cache(maxsize=20_000)
def _advance(char: str, bold: bool) -> float | None:
    """The character's width in ems, or None if it cannot be drawn."""
    in_base = _face(BASE_FAMILY, bold).get_char_index(ord(char))
    for family in (BASE_FAMILY,) if in_base else fallback_families():
        face = _face(family, bold)
        if face.get_char_index(ord(char)):
            # The glyph's advance is in 16.16 fixed point, at the face's size of 100 pixels.
            return face.load_char(ord(char)).linearHoriAdvance / 65_536 / 100
    return None


@cache
def _face(family: str, bold: bool) -> FT2Font:
    """A face of our own, since drawing changes the size of those that matplotlib shares."""
    face = FT2Font(font_manager.findfont(FontProperties(family=[family], weight="bold" if bold else "normal")))
    face.set_size(100, 72)
    return face
