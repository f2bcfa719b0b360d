"""The cells of a text table: lists in them, and text that a spreadsheet would run."""

import json
import re
from ast import literal_eval
from contextlib import suppress
from typing import Any

from dreamlab.formats.io.json_file import FAULTS, decode
from dreamlab.formats.io.source import ANY_JSON

# Python's parser takes some hundred bytes for each character.
_LONGEST_LITERAL = 1_000_000

# A spreadsheet runs a cell that starts so, unless an apostrophe comes first. A text's own
# apostrophes get one more, so that reading gives them back. DuckDB runs this pattern too.
FORMULA = r"^('*(?:\s*[=+\-@＝＋－＠]|[\t\r\n]))"
_FORMULA = re.compile(FORMULA, re.ASCII)


def guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def structured(cell: str) -> Any:
    """JSON, or the Python literal that `DataFrame.to_csv` writes. Else raises one of `FAULTS`."""
    try:
        return decode(cell.encode(), ANY_JSON)
    except FAULTS:
        if len(cell) <= _LONGEST_LITERAL:
            with suppress(*FAULTS, SyntaxError, TypeError, MemoryError):
                return decode(json.dumps(literal_eval(cell)).encode(), ANY_JSON)
        raise
