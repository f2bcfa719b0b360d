"""The API's messages name flags and arguments. In a panel they name its fields instead."""

import re

_WORDS = {
    r"with `model=` or --model": "under Model",
    r" To name a model: dreamlab bots NAME --model MODEL": "",
    r": dreamlab dream --bot .* --since all --sweep": (
        ", go to dream.ipynb, press All, tick Sweep, and press Dream now."
    ),
    r"`dreamlab compare` with a model, or bot\.compare\(model=\.\.\.\),": "Compare, with a model,",
    r", or leave `judge` out": "",
    r": bot\.configure\(model=\.\.\.\)": " under Status",
    r" \(`dreamlab bots NAME --memory-cap N`\)": " in bots.ipynb",
    r"run `dreamlab bots .* --memory-cap (\d+)`": r"set it to \1 under Memory",
    r"with --bot\b": "under “For the bot”",
    r"with --split\b": "with “A bot for each history” ticked",
    r"see --split\b": "“A bot for each history” keeps them apart",
    r"max_calls, max_tokens and max_cost must be numbers,": "The budget must be",
    r"Lower compaction\.max_messages": "Lower the limit in compaction.ipynb",
    r"higher max_cost\b": "higher budget",
    r"(?<![\w-])(max_cost|--max-cost)\b": "the budget",
    r", key '(?:\w+\.)?(\w+)'": r", \1",
    r"(?<![\w'])(memory|total|notes)_(cap|bytes)\b": r"\1 \2",
    r"\bconversation_chars\b": "characters of each conversation",
    r"\b(an )?api_base\b": "the server's address",
    r"Expected `int` >= (\d+)": r"Give a whole number, \1 or more",
    r"Expected `int` <= (\d+)": r"Give a whole number, \1 or less",
    r"`until` or `replaced_by`": "“Stale from” or “Or replaced by”",
    r"`until` must be later than `since`": "“Stale from” must be later than “Counts from”",
    r"a probe needs a `text`": "a probe needs its words",
    r"their `bot` and `conversation`": "“Only in the conversation”",
}


def in_screen_words(message: str) -> str:
    for pattern, words in _WORDS.items():
        message = re.sub(pattern, words, message)
    return message
