"""Applying and discarding a dream, from any panel that shows it waiting."""

from typing import ClassVar

from dreamlab.widgets.bench import Topic
from dreamlab.widgets.panel import Panel


class SettlingPanel(Panel):
    """Which changes are unticked is kept on the bench, so that every Apply does the same."""

    _follows: ClassVar[tuple[Topic, ...]] = ("attempt",)

    def _hold(self) -> str:
        """A notice for each dream that is held."""
        held = self.bench._frame("dreams").query("status == 'held'")["id"].tolist()
        return "".join(
            self._render(
                "held",
                dream=self.bench._logged(dream_id),
                apply_label=self._apply_label(dream_id),
                left_out=self._left_out(dream_id),
                stale=self.bench._dream(dream_id).stale,
            )
            for dream_id in held
        )

    def _left_out(self, dream_id: int) -> set[int]:
        return self.bench._left_out.setdefault(dream_id, set())

    def _chosen(self, dream_id: int) -> list[int]:
        numbers = range(1, len(self.bench._dream(dream_id).diff.changes) + 1)
        return [number for number in numbers if number not in self._left_out(dream_id)]

    def _apply_label(self, dream_id: int) -> str:
        if not (left_out := len(self._left_out(dream_id))):
            return "Apply"
        chosen = len(self._chosen(dream_id))
        return f"Apply {chosen} of {chosen + left_out}"

    def _on_choose_change(self, value: str) -> None:
        dream_id, number = map(int, value.split(":"))
        self._left_out(dream_id).symmetric_difference_update({number})
        self.bench._announce("attempt")

    def _on_apply_dream(self, dream_id: str) -> None:
        dream = self._lab.dream(int(dream_id)).apply(self._chosen(int(dream_id)))
        self.bench._show(self.bench.owner, dream)

    def _on_discard_dream(self, dream_id: str) -> None:
        self.bench._show(self.bench.owner, self._lab.dream(int(dream_id)).discard())
