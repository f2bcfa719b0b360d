"""ipywidgets in the workbench's style, and the one widget of our own."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as w
import traitlets

from dreamlab.views import html

STATIC = Path(__file__).with_name("static")


class View(anywidget.AnyWidget):
    """HTML in which a click on an element with `data-do` is sent to the kernel."""

    _esm = (STATIC / "view.js").read_text("utf-8")
    _css = html.stylesheet() + (STATIC / "controls.css").read_text("utf-8")
    html = traitlets.Unicode().tag(sync=True)

    def say(self, text: object = "", tone: str = "") -> None:
        self.html = notice(text, tone) if text else ""


class Presence(anywidget.AnyWidget):
    """Sends a message each time that its notebook's tab comes into view."""

    _esm = (STATIC / "presence.js").read_text("utf-8")


class Upload(anywidget.AnyWidget):
    """As ipywidgets' FileUpload, but files over `most_bytes` in all arrive without `content`."""

    _esm = (STATIC / "upload.js").read_text("utf-8")
    description = traitlets.Unicode("Upload").tag(sync=True)
    most_bytes = traitlets.Int().tag(sync=True)
    value = traitlets.Any(())

    def __init__(self, most_bytes: int) -> None:
        super().__init__(most_bytes=most_bytes)
        self.on_msg(self._received)

    def _received(self, _upload: object, said: dict[str, Any], contents: list[memoryview]) -> None:
        self.value = [
            {
                "name": file["name"],
                "last_modified": datetime.fromtimestamp(file["lastModified"] / 1000, UTC),
                "content": contents[place] if contents else None,
            }
            for place, file in enumerate(said["files"])
        ]


def within(widget: w.Widget) -> Iterator[w.Widget]:
    yield widget
    for child in widget.children if isinstance(widget, w.Box) else ():
        yield from within(child)


def notice(text: object, tone: str = "") -> str:
    return html.fragment("notice", text=text, tone=tone)


def row(*children: w.Widget, top: bool = False) -> w.HBox:
    box = w.HBox(children).add_class("dl-row")
    return box.add_class("dl-top") if top else box


def fold(title: str, *children: w.Widget) -> w.Accordion:
    """Closed until its title is clicked."""
    inside = w.VBox(children).add_class("dl-folded")
    return w.Accordion([inside], titles=[title]).add_class("dl-fold")


def field(kind: type[w.Widget], label: str, width: int | None = None, **traits: Any) -> Any:
    """A control under its label. Without a width in pixels it takes the room that is left."""
    layout = {"width": f"{width}px"} if width else {"width": "auto", "flex": "1 1 auto"}
    if "continuous_update" in kind.class_trait_names():
        traits.setdefault("continuous_update", False)
    return kind(description=label, layout=layout, **traits).add_class("dl-field")


def editor(label: str, rows: int, code: bool = False, **traits: Any) -> w.Textarea:
    area = field(w.Textarea, label, rows=rows, **traits)
    return area.add_class("dl-code") if code else area


def checkbox(label: str, value: bool = False) -> w.Checkbox:
    return w.Checkbox(value, description=label, indent=False)


def show(widget: w.Widget, shown: object) -> None:
    widget.layout.display = None if shown else "none"


def set_class(widget: w.Widget, name: str, on: bool) -> None:
    if on:
        widget.add_class(name)
    else:
        widget.remove_class(name)
