"""`drop` beside `summarize` and the recipe's own policy, over one conversation."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

import ipywidgets as w
from pandas import DataFrame

from dreamlab.api.results import Trial
from dreamlab.compaction.policies import SHIPPED_POLICIES
from dreamlab.components import label
from dreamlab.errors import InputError, ModelError
from dreamlab.named_model import BUILTIN
from dreamlab.records import Progress
from dreamlab.views import charts
from dreamlab.widgets.controls import field, row
from dreamlab.widgets.conversations import ConversationPicker
from dreamlab.widgets.pickers import bench_model_picker
from dreamlab.widgets.worker import Worker

# Each limit's label, and its slider's range and step.
_LIMITS = {
    "max_messages": ("Compact above, messages", 2, 200, 1),
    "keep_messages": ("Keep, messages", 1, 100, 1),
    "max_tokens": ("Or above, tokens (0: off)", 0, 50_000, 500),
    "summary_chars": ("Summary, characters", 100, 8000, 100),
}
_MOST_POINTS = 2000


class CompactionPanel(ConversationPicker):
    """`value` has a `Trial` for each policy. Summaries are `builtin`'s until you ask a model."""

    _follows = ("choices",)

    @property
    def value(self) -> dict[str, Trial]:
        conversation, recipe = self.conversation, self.bench.recipe
        key = self._key()

        def without_model() -> dict[str, Trial]:
            trials = {}
            for name in dict.fromkeys([*SHIPPED_POLICIES, recipe.compaction.policy]):
                with suppress(ModelError):  # It is shown once a model has been asked.
                    trials[label(name)] = conversation.compact(
                        recipe=recipe, model=BUILTIN, policy=name
                    )
            return trials

        return self.bench._cached(key, without_model) | self._paid.get(key, {})

    @property
    def survival(self) -> DataFrame:
        """Which of the bot's probes are still in the context, under each policy."""
        return self.conversation.survival(
            self.bench._cached("probes", self.bench.owner.probes), trials=self.value
        )

    @cached_property
    def _paid(self) -> dict[str, dict[str, Trial]]:
        return {}

    def _key(self) -> str:
        return f"trials {self.bench.owner.id} {self.conversation.name} {self.bench.recipe.hash}"

    def _controls(self) -> Sequence[w.Widget]:
        self._worker, self._sliders = Worker(self), {}
        for key, (title, low, high, step) in _LIMITS.items():
            self._sliders[key] = field(w.IntSlider, title, min=low, max=high, step=step)
            self._watch(self._sliders[key], partial(self._move, key))
        ask = self._worker.sender(
            "Summarize with it", self._ask, lambda: [self.bench._settled.model]
        )
        return [
            *super()._controls(),
            self._shows(self._listing),
            row(*self._sliders.values()),
            self._view,
            row(*bench_model_picker(self, "Model for the summaries"), *ask),
            self._worker.widget,
            self._notice,
        ]

    def _move(self, key: str, number: int) -> None:
        most, kept = (self._sliders[name].value for name in ("max_messages", "keep_messages"))
        both = {"max_messages": max(most, kept), "keep_messages": min(most, kept)}
        self.bench.edit(compaction=both | {key: number})

    def _sync(self) -> None:
        limits = self.bench.recipe.compaction
        for key, slider in self._sliders.items():
            number, (_, low, high, _) = getattr(limits, key), _LIMITS[key]
            self._set(slider, min=min(low, number), max=max(high, number), value=number)

    def _html(self) -> str:
        trials, messages = self.value, self.conversation.messages()
        sizes = {"no compaction": trials["drop"].full_sizes} | {
            name: trial.sizes for name, trial in trials.items()
        }
        stride = len(messages) // _MOST_POINTS + 1
        lines = [
            charts.Line(name, list(enumerate(each, 1))[::stride], tone)
            for (name, each), tone in zip(
                sizes.items(), ("plain", "warn", "info", "good"), strict=False
            )
        ]
        fates = {}
        for name, trial in trials.items():
            kept = {message.id for message in trial.context.messages}
            fates[name] = {
                "stays": self._page(f"{name} stays", trial.context.messages, 20),
                "goes": self._page(f"{name} goes", [m for m in messages if m.id not in kept], 20),
                "summaries": self._page(
                    f"{name} summaries", [c for c in trial.compactions if c.summary], 1, start=-1
                ),
            }
        chart = charts.line_chart(
            "Tokens in the context, by message", lines, charts.count_axis(len(messages))
        )
        survival = self._page("survival", self.survival, 10)
        return self._render(
            "compaction", survival=survival, trials=trials, fates=fates, chart=chart
        )

    def _ask(self) -> None:
        conversation, recipe, key = self.conversation, self.bench._settled, self._key()
        if not recipe.model.is_named:
            raise InputError("Name a model first.")

        policy = "summarize" if recipe.compaction.policy == "drop" else recipe.compaction.policy

        def work(progress: Progress, cancel: threading.Event) -> None:
            trial = conversation.compact(
                recipe=recipe, policy=policy, progress=progress, cancel=cancel
            )
            self._paid[key] = {label(policy): trial}

        self._worker.start("Summarizing", work)
