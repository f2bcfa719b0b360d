"""Lists in the cells of a text table."""

import json
from ast import literal_eval
from contextlib import suppress
from typing import Any

from dreamlab.formats.json_file import FAULTS, decode
from dreamlab.formats.source import ANY_JSON

# Python's parser takes some hundred bytes for each character.
_LONGEST_LITERAL = 1_000_000


def structured(cell: str) -> Any:
    """JSON, or the Python literal that `DataFrame.to_csv` writes. Else raises one of `FAULTS`."""
    try:
        return decode(cell.encode(), ANY_JSON)
    except FAULTS:
        if len(cell) <= _LONGEST_LITERAL:
            with suppress(*FAULTS, SyntaxError, TypeError, MemoryError):
                return decode(json.dumps(literal_eval(cell)).encode(), ANY_JSON)
        raise
