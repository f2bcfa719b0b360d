"""Inspecting the digest, its caps and the request that it goes into."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import ipywidgets as w

from dreamlab.api.results import Digest, shown
from dreamlab.digest.build import without_excluded
from dreamlab.digest.contents import Omission
from dreamlab.dreaming.inspection import Request, cut_part
from dreamlab.views import html
from dreamlab.widgets.controls import checkbox, field, row
from dreamlab.widgets.panel import Offer, Panel

_CAPS = {
    "total_bytes": "Digest, bytes",
    "conversation_chars": "Each conversation, characters",
    "notes_bytes": "Notes, bytes",
    "proposals": "Proposals",
    "conversations": "Conversations (0: all)",
}


class DigestPanel(Panel):
    """`value` is the `Digest`: of a sweep, the pass that is shown."""

    _follows = ("choices",)
    _heading = "What {}'s next dream would read"

    @property
    def value(self) -> Digest:
        digests = self.bench._inspection.digests
        return shown(Digest, self._page("pass", digests, 1).rows[0])

    @property
    def request(self) -> Request | None:
        """With its tokens and cost. `builtin` makes none."""
        requests = self.bench._inspection.requests
        return next(iter(self._page("pass", requests, 1).rows), None)

    def _forget(self) -> None:
        self._open: int | None = None

    def _controls(self) -> Sequence[w.Widget]:
        caps = {
            key: field(w.IntText, text, max(90, 7 * len(text) - 16)) for key, text in _CAPS.items()
        }
        caps["sweep"] = checkbox("Sweep")
        caps["sweep"].tooltip = "Read all of the window, in several passes"
        for key, control in caps.items():
            self._watch(control, partial(self._change_cap, key), partial(self._cap, key))
        return [row(*caps.values()), self._notice, self._view]

    def _cap(self, key: str) -> object:
        return self.bench._typed["digest"][key]

    def _change_cap(self, key: str, value: object) -> None:
        self.bench.edit(digest={key: value})

    def _html(self) -> str:
        seen, digest = self.bench._inspection, self.value
        kept = {each.conversation_id: each for each in digest.transcripts}
        page = self._page("conversations", seen.conversations, 8)
        listed = {each.id for each in page.rows}
        losses: dict[int, list[Omission]] = defaultdict(list)
        for omission in seen.digests[0].omissions:
            if omission.conversation_id in listed:
                losses[omission.conversation_id].append(omission)
        # The others are in another pass of a sweep.
        here = [t for t in page.rows if t.id in kept or losses[t.id]] or page.rows
        opened = next((t for t in here if t.id == self._open), next(iter(here), None))
        cut = []
        if opened and any(lost.what == "conversation" for lost in losses[opened.id]):
            cut = cut_part(
                self._runtime, self.bench.owner.id, seen.plan, opened, kept.get(opened.id)
            )
        unticked = self._render("unticked", names=self._unticked(), name=self.bench.owner.name)
        return unticked + self._render(
            "digest",
            digest=digest,
            passes=self._page("pass", seen.digests, 1),
            page=page,
            kept=kept,
            losses=losses,
            always_excluded=without_excluded(page.rows, self.bench.owner.settings.exclude)[1],
            opened=opened,
            cut=self._page("cut", cut, 40, start=-1),
            omissions=self._page("omissions", seen.digests[0].omissions, 10),
            request=self.request,
            model=seen.plan.recipe.model.name,
            again=self.bench._choices.get("again"),
            as_before=self._is_as_before(),
        )

    def _is_as_before(self) -> bool:
        """Whether the dream that is run again began with the same messages."""
        again, requests = self.bench._choices.get("again"), self.bench._inspection.requests
        if not (isinstance(again, int) and requests):
            return False
        calls = self.bench._dream(again).calls
        return bool(calls) and calls[0].messages == requests[0].body["messages"]

    def _static(self) -> str:
        return html.fragment("digest", digest=self.value)

    def _on_open(self, conversation_id: str) -> None:
        self._open = int(conversation_id)
        self._pages.pop("cut", None)
        holding = [
            number
            for number, digest in enumerate(self.bench._inspection.digests)
            if any(each.conversation_id == self._open for each in digest.transcripts)
        ]
        if holding and self._pages.get("pass", 0) not in holding:
            self._pages["pass"] = holding[0]

    def _unticked(self) -> list[str]:
        always = self.bench.owner.settings.exclude
        return [name for name in self.bench._choices.get("exclude", ()) if name not in always]

    def _on_exclude(self, _value: str) -> Offer:
        owner, before = self.bench.owner, self.bench.owner.settings.exclude

        def exclude(names: Sequence[str]) -> None:
            owner.configure(exclude=names)
            self.bench.refresh()

        exclude([*before, *self._unticked()])
        return Offer(f"No dream of {owner.name} will read them.", "Undo", partial(exclude, before))

    def _on_tick(self, name: str) -> None:
        self.bench.choose(exclude=sorted({*self.bench._choices.get("exclude", ())} ^ {name}))
