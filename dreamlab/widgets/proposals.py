"""Jobs' proposals, and a person's approval of the manual ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dreamlab.api.room import Room
from dreamlab.digest.contents import Digest
from dreamlab.errors import DreamlabError
from dreamlab.views.paging import Page, page_of
from dreamlab.widgets.panel import Panel

if TYPE_CHECKING:
    from pandas import DataFrame

_OPEN: Sequence[str] = ("waiting", "pending")


class ProposalsPanel(Panel):
    """`value` is a frame, open ones first. Its `read` is whether the chosen dream would."""

    _follows = ("choices",)
    _heading = "Proposals for {}'s memory"

    @property
    def value(self) -> "DataFrame":
        name, digest = self.bench._bot.name, self._digest()
        frame = self.bench._cached("proposals", lambda: self._lab.frames.proposals(name))
        read = [each.id for each in digest.proposals] if digest else []
        frame = frame.assign(read=frame["id"].isin(read), open=frame["status"].isin(_OPEN))
        return frame.sort_values(["open", "id"], ascending=False, ignore_index=True).drop(
            columns="open"
        )

    def _digest(self) -> Digest | None:
        """None while the window or the recipe is broken, which their own panels explain."""
        try:
            return self.bench._inspection.digests[0]
        except DreamlabError:
            return None

    def _html(self) -> str:
        return self._table(self._page("proposals", self.value, 8))

    def _static(self) -> str:
        if isinstance(self.bench.owner, Room):
            return ""
        if all(each.status not in _OPEN for each in self.bench._bot.proposals()):
            return ""
        return self._table(page_of(self.value[self.value["status"].isin(_OPEN)], 0, 50))

    def _table(self, page: Page) -> str:
        digest, now = self._digest(), self._runtime.now()
        lost = digest.omissions if digest else ()
        capped = {int(each.name) for each in lost if each.what == "proposal"}
        return self._render("proposals", page=page, capped=capped, now=now, known=bool(digest))

    def _on_approve(self, proposal_id: str) -> None:
        self.bench._bot.approve(int(proposal_id))
        self.bench.refresh()

    def _on_reject(self, proposal_id: str) -> None:
        self.bench._bot.reject(int(proposal_id))
        self.bench.refresh()
