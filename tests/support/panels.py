"""Using a panel without a browser: by what its controls say, as a person would."""

from bs4 import BeautifulSoup

from dreamlab.widgets.controls import View, within


class Used:
    def __init__(self, panel):
        self.panel = panel
        self._widgets = list(within(panel.widget))

    @property
    def value(self):
        return self.panel.value

    @property
    def text(self):
        return " ".join(" ".join(_page(view).get_text(" ") for view in self._views).split())

    @property
    def errors(self):
        return " ".join(self.texts("[role=alert]"))

    @property
    def idle(self):
        return "dl-idle" in self.panel.widget._dom_classes

    def texts(self, selector):
        found = (each for view in self._views for each in _page(view).select(selector))
        return [" ".join(each.get_text().split()) for each in found]

    @property
    def clicks(self):
        """Everything in the HTML that can be clicked, as its view and the message for it."""
        return [
            (view, {"do": each["data-do"], "value": each["data-value"]})
            for view in self._views
            for each in _page(view).select("[data-do]:not([disabled])")
        ]

    def control(self, label):
        (found,) = (each for each in self._widgets if getattr(each, "description", "") == label)
        return found

    def only(self, kind):
        (found,) = (each for each in self._widgets if isinstance(each, kind))
        return found

    def fill(self, label, value):
        self.control(label).value = value

    def pick(self, label, option):
        self.control(label).label = option

    def start(self, label):
        assert not self.control(label).disabled, f"{label} is disabled"
        self.control(label).click()

    def press(self, label):
        self.start(label)
        self.wait()

    def wait(self):
        if worker := getattr(self.panel, "_worker", None):
            with self.panel.bench._lock:
                busy = worker.busy
            if busy:
                worker.finished.result(120)

    def click(self, label, nth=0):
        """Something in the HTML, by its accessible name or its text."""
        view, element = [
            (view, element)
            for view in self._views
            for element in _page(view).select("button, input")
            if element.get("aria-label", element.get_text()) == label
        ][nth]
        assert not element.has_attr("disabled"), f"{label} is disabled"
        target = (
            element if element.has_attr("data-do") else element.find_parent(attrs={"data-do": True})
        )
        view._handle_custom_msg({"do": target["data-do"], "value": target["data-value"]}, [])

    @property
    def _views(self):
        return [each for each in self._widgets if isinstance(each, View)]


def _page(view):
    page = BeautifulSoup(view.html, "html.parser")
    for style in page.select("style"):
        style.decompose()
    return page
