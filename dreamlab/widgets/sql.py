"""A box for SQL."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import ipywidgets as w

from dreamlab.records import Progress
from dreamlab.store.queries import VIEW_ORDER
from dreamlab.widgets.controls import editor, row
from dreamlab.widgets.panel import Panel
from dreamlab.widgets.worker import Worker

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
        self._worker = Worker(self)
        self._box = self._watch(editor("Query, read-only", 3, code=True, value=self._query))
        run = row(self._worker.button("Run", self._run, primary=True))
        return [self._box, run, self._worker.widget, self._notice, self._view]

    def _run(self) -> None:
        query = self._box.value

        def work(_progress: Progress, cancel: threading.Event) -> None:
            self._result, self._query = self._lab.sql(query, cancel=cancel), query

        self._pages.clear()
        self._worker.start("Running", work, for_owner=False)
        self.bench._stop_query = self._worker.cancel.set

    def _html(self) -> str:
        """No rows stand under a query that they do not answer."""
        return self._static() if self._box.value == self._query and not self._worker.busy else ""

    def _static(self) -> str:
        page = self._page("rows", self.value, 10)
        return self._render("sql", page=page, columns=self.value.columns, views=VIEW_ORDER)
