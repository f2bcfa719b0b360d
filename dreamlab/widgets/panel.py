"""What every panel has: a view, controls round it, errors in place, and a static form."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import ipywidgets as w
from IPython.core.getipython import get_ipython
from markupsafe import escape

from dreamlab.api.lab import Lab
from dreamlab.api.owner import MemoryOwner
from dreamlab.errors import DreamlabError
from dreamlab.models.keys import without_secrets
from dreamlab.views import html
from dreamlab.views.paging import Page, page_of
from dreamlab.views.screen_words import in_screen_words
from dreamlab.widgets.bench import Bench, NothingToShowError, Topic
from dreamlab.widgets.controls import View, notice, row, set_class, within
from dreamlab.widgets.forms import Form
from dreamlab.widgets.messages import collecting

_MOST_ADVICE = 5


class Offer(NamedTuple):
    """A notice with a button: to undo what was done, or to go ahead with what was held back."""

    text: str
    label: str
    act: Callable[[], object]
    tone: str = "good"


class Panel:
    """Takes a `Bench` that it shares with other panels, or a lab, bot or room to work on alone.

    `value` is what it shows. `widget` is for laying it out among other ipywidgets.
    """

    # What it is drawn again for, besides changes in the store.
    _follows: ClassVar[tuple[Topic, ...]] = ()
    # Says whose things it shows. `_heading_subject` fills the braces.
    _heading: ClassVar[str] = ""

    def __init__(self, bench: Bench | Lab | MemoryOwner) -> None:
        self._alone = not isinstance(bench, Bench)
        self.bench = bench if isinstance(bench, Bench) else Bench(bench)
        self._lab, self._runtime = self.bench.lab, self.bench._runtime
        self.bench._catch_up()
        self._pages: dict[str, int] = {}
        self._synced: dict[tuple[w.Widget, str], object] = {}
        self._syncing = self._acting = False
        self._offer: Offer | None = None
        self._watched: set[w.Widget] = set()
        self._syncs: list[Callable[[], None]] = [self._sync]
        self._views: dict[View, Callable[[], str]] = {}
        self._forget()

    @property
    def value(self) -> object:
        raise NotImplementedError

    @cached_property
    def widget(self) -> w.Widget:
        self._view, self._notice = self._clickable(), self._clickable()
        children = [self._shows(self._title)] if self._heading else []
        children += self._controls()
        self._views[self._view] = self._html
        if self._alone:
            children.append(row(self._refresh_button()))
        self._outline = w.VBox(children).add_class("dl-panel").add_class(type(self).__name__)
        for control in within(self._outline):
            if control.has_trait("value") and control not in self._watched:
                control.observe(lambda _: self._outdate_notice(), "value")
        self.bench._followers[self] = None
        self._redraw()
        return self._outline

    def _controls(self) -> Sequence[w.Widget]:
        """Make the controls, and lay them out with `_view` and `_notice`."""
        return [self._notice, self._view]

    def _sync(self) -> None:
        """Bring the controls in line with the bench, through `_set`."""

    def _html(self) -> str:
        return ""

    def _static(self) -> str:
        """For a report, where nothing can be clicked."""
        return self._html()

    def _forget(self) -> None:
        """Drop what belonged to the last bot or room."""

    def _title(self) -> str:
        return self._render("heading", text=self._heading.format(self._heading_subject()))

    def _heading_subject(self) -> str:
        return self.bench.owner.name

    def _render(self, template: str, /, **values: object) -> str:
        """A name that starts with a slash is a template that results use too."""
        name = template[1:] if template.startswith("/") else f"panels/{template}"
        is_live = self in self.bench._followers
        return html.fragment(name, zone=self._lab.zone, in_panel=is_live, **values)

    def _page(self, name: str, rows: Any, size: int, start: int = 0) -> Page:
        return page_of(rows, self._pages.get(name, start), size)

    def _on_page(self, value: str) -> None:
        name, _, number = value.partition(":")
        self._pages[name] = int(number)

    def _button(
        self,
        label: str,
        act: Callable[[], object],
        primary: bool = False,
        saves: Sequence[Form] = (),
    ) -> w.Button:
        """It does nothing while it is disabled, or while none of the forms that it `saves` has
        been typed in. So a second click does no harm. Enter in one of those forms clicks it.
        """

        def clicked(button: w.Button) -> None:
            if not button.disabled and (not saves or any(form.edits for form in saves)):
                self._act(act)

        button = w.Button(description=label, button_style="primary" if primary else "")
        button.on_click(clicked)
        for control in (each for form in saves for each in form):
            self._submits(control, button)
        return button

    def _clickable(self) -> View:
        """A click on `data-do="x"` in it calls `_on_x` with the `data-value`."""
        view = View()
        view.on_msg(self._clicked)
        return view

    def _shows(self, render: Callable[[], str]) -> View:
        """A further view, which is drawn whenever the panel is."""
        self._views[view := self._clickable()] = render
        return view

    def _is_outdated(self, view: View) -> bool:
        return bool(view.html != self._views[view]())

    def _refresh_button(self) -> w.Button:
        button = self._button("Refresh", self.bench.refresh)
        button.tooltip = "Show what other processes have done"
        return button.add_class("dl-always")

    def _submits(self, text: w.Widget, button: w.Button) -> None:
        """Enter arrives as a message, for which ipywidgets' own handler is deprecated."""

        def heard(_text: w.Widget, said: dict[str, str], _buffers: object) -> None:
            if said.get("event") == "submit":
                button.click()

        text.on_msg(heard)

    def _watch(
        self,
        control: Any,
        act: Callable[[Any], object] = lambda _: None,
        shows: Callable[[], object] | None = None,
    ) -> Any:
        """Calls `act` with each value that a person gives the control. `shows` gives its value."""

        def changed(change: Any) -> None:
            with self.bench._lock:
                if not self._syncing:
                    self._synced.pop((control, "value"), None)
                    self._act(lambda: act(change.new))

        control.observe(changed, "value")
        self._watched.add(control)
        if shows:
            self._syncs.append(lambda: self._set(control, value=shows()))
        return control

    def _set(self, control: w.Widget, **traits: object) -> None:
        """Only what has changed since the last time, so that unsaved typing outlives a refresh."""
        for name, value in traits.items():
            if self._synced.get((control, name), ...) != value:
                self._synced[control, name] = value
                setattr(control, name, value)
                if name == "options":
                    self._synced.pop((control, "value"), None)

    def _clicked(self, view: View, click: dict[str, str], _buffers: object) -> None:
        """A click on something that has gone since, as a second one may be, does nothing."""
        with self.bench._lock:
            if f'data-do="{click["do"]}" data-value="{escape(click["value"])}"' in view.html:
                offer = self._offer if view is self._notice else None
                self._act(
                    offer.act
                    if offer
                    else partial(getattr(self, f"_on_{click['do']}"), click["value"])
                )

    def _act(self, act: Callable[[], object], lead: str = "", advice: Sequence[str] = ()) -> None:
        """Shows the string or `Offer` that `act` returns, any error, and the warnings it logs.

        An error that left a widget's callback would be shown nowhere.
        """
        self.bench._stop_query()
        with self.bench._lock:
            self._say()
            self._drawn, self._acting = False, True
            advice = list(advice)
            try:
                with collecting(advice):
                    done = act()
                if isinstance(done, Offer):
                    self._offer, self._notice.html = done, self._render("offer", offer=done)
                elif isinstance(done, str):
                    self._say(f"{lead}{done}", "good")
            except Exception as error:
                self._notice.html = explained(error, lead)
            finally:
                self._acting = False
            for each in list(dict.fromkeys(advice))[:_MOST_ADVICE]:
                self._notice.html += notice(in_screen_words(each), "warn")
            if not self._drawn:
                self._redraw()

    def _undo_edits(self) -> Offer:
        """Those to the recipe in hand."""
        edits = self.bench._edits
        self.bench._replace_edits({})
        return Offer(
            "The edits are undone.", "Bring them back", lambda: self.bench._replace_edits(edits)
        )

    def _say(self, text: str = "", tone: str = "") -> None:
        self._offer = None
        self._notice.say(text, tone)

    def _outdate_notice(self) -> None:
        """It was about the input as it then stood."""
        if not (self._syncing or self._acting):
            self._say()

    def _follow(self, topic: Topic) -> None:
        if topic == "choices" and topic in self._follows:
            self._outdate_notice()
        if topic == "owner":
            self._pages.clear()
            self._synced.clear()
            self._say()
            self._forget()
        if topic in ("owner", "store", *self._follows):
            self._redraw()

    def _redraw(self) -> None:
        with self.bench._lock:
            self._drawn = self._syncing = True
            idle, drawn = False, {}
            try:
                for sync in self._syncs:
                    sync()
                for view, render in self._views.items():
                    drawn[view] = render()
            except Exception as error:
                drawn[self._view], idle = self._failed(error), isinstance(error, NothingToShowError)
            finally:
                self._syncing = False
            # What could not be drawn is emptied, since it may be about another bot.
            for view in self._views:
                view.html = drawn.get(view, "")
            # With nothing to work on, the controls would show another bot's values.
            set_class(self._outline, "dl-idle", idle)

    def _failed(self, error: Exception) -> str:
        return explained(error)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if _someone_is_there():
            return self.widget._repr_mimebundle_(**options) | {"text/plain": repr(self)}
        return {"text/html": self._as_report()}

    def _as_report(self) -> str:
        try:
            content = self._static()
        except DreamlabError as error:
            content = explained(error)
        return f"<style>{html.stylesheet()}</style>{content}" if content else ""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: run this cell to see it>"


class Columns:
    """Panels side by side, or one under the other where the notebook is narrow."""

    def __init__(self, *panels: Panel) -> None:
        self.panels = panels

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if not _someone_is_there():
            return {"text/html": "".join(each._as_report() for each in self.panels)}
        box = w.HBox([each.widget for each in self.panels]).add_class("dl-columns")
        return box._repr_mimebundle_(**options) | {"text/plain": repr(self.panels)}


def explained(error: Exception, lead: str = "") -> str:
    if isinstance(error, DreamlabError):
        return notice(
            lead + in_screen_words(str(error)),
            "" if isinstance(error, NothingToShowError) else "bad",
        )
    return notice(without_secrets(f"{lead}{type(error).__name__}: {error}"), "bad")


def _someone_is_there() -> bool:
    """papermill and nbconvert tell the kernel that nobody could answer `input()`."""
    kernel = getattr(get_ipython(), "kernel", None)
    request = kernel.get_parent("shell") if kernel else {}
    return bool(request.get("content", {}).get("allow_stdin", True))
