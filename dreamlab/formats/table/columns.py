"""The names that people give to the columns of a table of messages."""

import re
from collections.abc import Iterable
from functools import lru_cache

# Each field's names, best first, without case, spaces or punctuation.
_NAMES = {
    "text": "text content message messagetext messagecontent body utterance msg",
    "role": "role authorrole senderrole messagerole sendertype",
    "speaker": "speaker sender author from speakername sendername authorname username name",
    "time": "createdat timestamp datetime createtime created sentat ts time timestampms",
    "utc_time": "timestamputc createdatutc createdutc datetimeutc timeutc utctimestamp utctime",
    "type": "type messagetype",
    "day": "date day",
    "conversation": "conversationid conversation sessionid session threadid thread chatid chat "
    "convid dialogueid dialogid",
    "title": "title conversationtitle",
    "position": "position turn turnindex turnnumber seq",
    "bot": "bot",
    "room": "room",
    "tool_calls": "toolcalls",
    "tool_call_id": "toolcallid",
}
NEEDED = "a table needs a `text` or `content` column, and a `role` or `speaker` column"
AS_TABLE = (
    "other logs can be imported as a CSV file with a message in each row, under the columns "
    "`role` (user or assistant), `text` and, if known, `conversation` and `created_at`"
)

_PUNCTUATION = re.compile(r"[\W_]+")


@lru_cache(maxsize=64)
def columns(header: tuple[str, ...]) -> dict[str, str]:
    """The header's own spelling of each field that it has."""
    spelt = {_PUNCTUATION.sub("", name.casefold()): name for name in reversed(header)}
    found = {
        field: [spelt[name] for name in names.split() if name in spelt]
        for field, names in _NAMES.items()
    }
    # Beside a role, `name` is who spoke. Alone, it could be the name of anything.
    if not found["role"]:
        found["speaker"] = [name for name in found["speaker"] if name != spelt.get("name")]
    return {field: names[0] for field, names in found.items() if names}


def is_header(names: Iterable[str]) -> bool:
    fields = columns(tuple(names))
    return "text" in fields and ("role" in fields or "speaker" in fields)
