"""A page's key phrases, by TextRank: words are ranked by their neighbours, and the best joined where they meet."""

import re
from itertools import groupby, pairwise

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.discovery.pagerank import pagerank
from analysis.formats.registry import format_of, parse_page
from analysis.text.tokenizer import UNSPACED, stop_words, words_of

PHRASES = 12
_MOST_WORDS_READ = 20_000
_LONGEST_PHRASE = 3
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|[()\[\]|\"“”«»–—。、，；：！？]")
_UNSPACED = re.compile(f"[{UNSPACED}]")


def key_phrases(page_input: PageInput, options: AnalysisOptions) -> list[str]:
    parsed = parse_page(page_input, options)
    return phrases_in(parsed.content.texts, format_of(page_input, options).text(parsed).language)


def phrases_in(texts: list[str], language: str | None) -> list[str]:
    """The best first. No phrase runs from one text or clause into the next."""
    clauses, room = [], _MOST_WORDS_READ
    for clause in (clause for text in texts for clause in _CLAUSE_END.split(text) if room > 0):
        clauses.append(words_of(clause)[:room])
        room -= len(clauses[-1])
    words = [word for clause in clauses for word in clause]
    stops = stop_words(language, words)
    scores = _keywords([word for word in words if len(word) > 1 and not word.isdigit() and word not in stops])
    runs = (tuple(run) for clause in clauses for is_key, run in groupby(clause, scores.__contains__) if is_key)
    pieces = (run[start : start + _LONGEST_PHRASE] for run in runs for start in range(0, len(run), _LONGEST_PHRASE))
    ranked = sorted(dict.fromkeys(pieces), key=lambda piece: -sum(scores[word] for word in sorted(set(piece))))
    return [_spelled(piece) for piece in ranked[:PHRASES]]


def _keywords(words: list[str]) -> dict[str, float]:
    """The best third, as in the TextRank paper, but enough for all the phrases where the text is short."""
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    pairs = sorted({(numbers[a], numbers[b]) for pair in pairwise(words) for a, b in (pair, pair[::-1]) if a != b})
    ranks = pagerank(len(numbers), [a for a, _ in pairs], [b for _, b in pairs])
    best = sorted(zip(numbers, ranks, strict=True), key=lambda scored: -scored[1])
    return dict(best[: max(len(best) // 3, PHRASES)])


def _spelled(words: tuple[str, ...]) -> str:
    """A script without spaces comes as overlapping pairs of characters, which are laid over each other again."""
    return words[0] + "".join(
        word[1:] if _UNSPACED.match(word) and before[-1] == word[0] else f" {word}" for before, word in pairwise(words)
    )
