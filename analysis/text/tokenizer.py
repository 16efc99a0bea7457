"""Text of any script as words, and the words of a language that say nothing of a topic."""

import re
import unicodedata
from collections import Counter
from functools import cache

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces. Hangul has, but joins its particles to the word.
UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3041-\u3096\u30a1-\u30fa"
    "\u30fc-\u30fe\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
_ASCII_WORD = re.compile("[a-z0-9]+")
_UNSPACED_RUN = re.compile(f"([{UNSPACED}]+)")
# Soft hyphens, joiners and variation selectors stand inside words, unseen.
_INVISIBLE = re.compile("[\u00ad\u200c\u200d\u2060\ufe00-\ufe0f\ufeff]")
_WORDS_TO_TELL_LANGUAGE = 400
# A declared language is often a template's default. Another one wins if it explains this many times more words.
_OVERRULING = 2


def words_of(text: str) -> list[str]:
    """In lower case. A script without spaces gives overlapping pairs of characters, which needs no dictionary."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    words: list[str] = []
    for number, part in enumerate(_UNSPACED_RUN.split(lowered(normalised(text)))):
        if number % 2:
            words += [part[start : start + 2] for start in range(max(len(part) - 1, 1))]
        else:
            words += _spaced_word().findall(part)
    return words


def stop_words(language: str | None, words: list[str]) -> frozenset[str]:
    """`language` is a tag such as "pt-BR". Where it is missing or plainly wrong, the words tell it."""
    lists, languages_with = _stop_lists()
    declared = re.split("[-_]", (language or "").strip().lower())[0]
    declared = "no" if declared in ("nb", "nn") else declared
    votes = Counter(code for word in words[:_WORDS_TO_TELL_LANGUAGE] for code in languages_with.get(word, ()))
    likeliest = max(votes, key=lambda code: (votes[code], code == "en"), default="")
    if declared in lists and votes[likeliest] <= _OVERRULING * votes[declared] + 2:
        return lists[declared]
    return lists.get(likeliest, frozenset())


def normalised(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def lowered(text: str) -> str:
    """Of the same length, so that a place in one is a place in the other."""
    return text.replace("İ", "i").lower()


@cache
def marks() -> str:
    """For a character class. They are the vowels of Indic scripts, and `\\w` leaves them out."""
    found = "".join(mark for mark in map(chr, range(0x300, 0xAC00)) if unicodedata.category(mark) in ("Mn", "Mc"))
    return _UNSPACED_RUN.sub("", found)


@cache
def _spaced_word() -> re.Pattern[str]:
    return re.compile(rf"[^\W_]+(?:[{marks()}]+[^\W_]*)*")


@cache
def _stop_lists() -> tuple[dict[str, frozenset[str]], dict[str, list[str]]]:
    import stopwordsiso

    lists = {
        code: frozenset(lowered(normalised(word)) for word in stopwordsiso.stopwords(code) if not word.isdigit())
        for code in sorted(stopwordsiso.langs())
    }
    languages_with: dict[str, list[str]] = {}
    for code, listed in lists.items():
        for word in listed:
            if len(word) > 1:  # Some lists hold the whole alphabet.
                languages_with.setdefault(word, []).append(code)
    return lists, languages_with
