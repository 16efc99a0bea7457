"""A page's series as a pandas data frame."""

from collections.abc import Iterable

import pandas as pd

from analysis.base.measure_names import COLUMNS as MEASURE_COLUMNS
from snapshots.tables.series import COLUMNS, SeriesRow

_TYPES = {"capture_id": "Int64", "captured_at": "datetime64[us, UTC]", "verdict": "string", "reason": "string"} | {
    name: "float64" if name.endswith(("_depth", "_distance")) else "Int64" for name in MEASURE_COLUMNS
}


def series_frame(rows: Iterable[SeriesRow]) -> pd.DataFrame:
    """One row for each capture. The types do not depend on the values, so an outage leaves counts as integers."""
    listed = list(rows)
    return pd.DataFrame({name: pd.Series([row[name] for row in listed], dtype=_TYPES.get(name)) for name in COLUMNS})
