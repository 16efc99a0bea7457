"""The database's own full-text index: FTS5, or a GIN index on a tsvector.

Both get ready-made terms, so that every script is cut into words alike. Neither is trusted with the order of words:
PostgreSQL keeps only 256 places of a word, and none beyond the 16,383rd.
"""

from sqlalchemy import Connection, text

from analysis.text.query_parser import Phrase, Query
from analysis.text.terms import Terms

_ENTER = text(
    "INSERT INTO page_index VALUES (:page, CAST(:terms AS tsvector))"
    " ON CONFLICT (page_id) DO UPDATE SET terms = excluded.terms"
)
_RANKED_BY_SQLITE = text("SELECT rowid, -rank FROM page_index WHERE page_index MATCH :query ORDER BY rank, rowid")
# ts_rank weighs the terms of an AND by their distance, which is not kept, so it is given them as an OR.
_RANKED_BY_POSTGRESQL = text(
    "SELECT page_id, ts_rank(terms, CAST(replace(:query, '&', '|') AS tsquery), 1) AS score FROM page_index"
    " WHERE terms @@ CAST(:query AS tsquery) ORDER BY score DESC, page_id"
)


def enter(db: Connection, page_id: int, terms: Terms) -> None:
    """On SQLite, triggers do it."""
    if db.dialect.name == "postgresql":
        vector = " ".join(f"'{term}':{','.join(map(str, range(1, count + 1)))}" for term, count in terms.items())
        db.execute(_ENTER, {"page": page_id, "terms": vector})


def candidates(db: Connection, query: Query) -> list[tuple[int, float]]:
    """The pages that have the terms, the best first, with their scores. The query must hold no negation."""
    sqlite = db.dialect.name == "sqlite"
    rows = db.execute(_RANKED_BY_SQLITE if sqlite else _RANKED_BY_POSTGRESQL, {"query": _expression(query, sqlite)})
    return [(page_id, score) for page_id, score in rows]


def _expression(query: Query, sqlite: bool) -> str:
    """A term holds only letters, digits and marks, so it cannot end its quotes."""
    both, either, quote, goes_on = (" AND ", " OR ", '"', "*") if sqlite else (" & ", " | ", "'", ":*")
    if isinstance(query, Phrase):
        return "(" + both.join(quote + term + quote for term in query.terms) + goes_on * query.prefix + ")"
    return "(" + (both if query.operator == "AND" else either).join(_expression(p, sqlite) for p in query.parts) + ")"
