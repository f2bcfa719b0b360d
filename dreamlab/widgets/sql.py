"""A box for SQL."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import ipywidgets as w

from dreamlab.store.queries import VIEW_ORDER
from dreamlab.widgets.controls import editor, row
from dreamlab.widgets.panel import Panel

if TYPE_CHECKING:
    from pandas import DataFrame

_FIRST_QUERY = "select bot, change, count(*) as entries\nfrom changes group by all order by all"


class SqlPanel(Panel):
    """`value` is the result of the last query."""

    _query = _FIRST_QUERY
    _result: "DataFrame | None" = None

    @property
    def value(self) -> "DataFrame":
        if self._result is None:
            self._result = self._lab.sql(self._query)
        return self._result

    def _controls(self) -> Sequence[w.Widget]:
        self._box = editor("Query, read-only", 3, code=True, value=self._query)
        self._watch(self._box, lambda _: None)
        return [
            self._box,
            row(self._button("Run", self._run, primary=True)),
            self._notice,
            self._view,
        ]

    def _run(self) -> None:
        self._result, self._query = self._lab.sql(self._box.value), self._box.value
        self._pages.clear()

    def _html(self) -> str:
        """No rows stand under a query that they do not answer."""
        return self._static() if self._box.value == self._query else ""

    def _static(self) -> str:
        page = self._page("rows", self.value, 10)
        return self._render("sql", page=page, columns=self.value.columns, views=VIEW_ORDER)
