"""Fields that are typed into first and saved later."""

from collections.abc import Hashable, Iterator
from typing import Any

import ipywidgets as w

Values = dict[str, Any]


class Form:
    """What is typed belongs to one subject, such as a bot's soul or one day's notes.

    It is set aside when the form turns to another subject, and comes back with its own.
    A field that nobody has typed in follows the store.
    """

    def __init__(self, **fields: w.Widget) -> None:
        self.fields = fields
        self._blank = self.values
        self.loaded = self.values
        self._subject: Hashable = None
        self._drafts: dict[Hashable, tuple[Values, Values]] = {}

    def __iter__(self) -> Iterator[w.Widget]:
        return iter(self.fields.values())

    @property
    def values(self) -> Values:
        return {key: control.value for key, control in self.fields.items()}

    @property
    def edits(self) -> Values:
        return {key: value for key, value in self.values.items() if value != self.loaded[key]}

    def show(self, subject: Hashable, /, **stored: object) -> None:
        """A field that is not among `stored` is blank."""
        self._drafts[self._subject] = self.loaded, self.edits
        loaded, edits = self._drafts.pop(subject, ({}, {}))
        self._subject = subject
        self.loaded = {
            key: loaded[key] if key in edits else stored.get(key, blank)
            for key, blank in self._blank.items()
        }
        for key, value in (self.loaded | edits).items():
            self.fields[key].value = value

    def clear(self) -> None:
        """The draft is saved or given up, so the next `show` takes the store's values."""
        self.loaded = self.values

    def drop(self, subject: Hashable, edits: Values) -> None:
        """Clears that subject's draft, shown or not, unless it has been typed in since."""
        if subject == self._subject and self.edits == edits:
            self.clear()
        elif subject in self._drafts and self._drafts[subject][1] == edits:
            del self._drafts[subject]
