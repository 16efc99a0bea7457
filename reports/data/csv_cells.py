"""Makes anyone's text safe to put in a CSV file that a spreadsheet will open."""

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def safe_cell(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet could run it as a formula. Not for numbers."""
    # Spreadsheets skip leading white space, and East Asian ones also accept the full-width signs.
    risky = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky else text
