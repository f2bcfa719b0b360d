"""What a bot has in view besides memory: its soul, its skills and About you."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.dreaming.planning import persona_of
from dreamlab.errors import InputError
from dreamlab.records import Persona
from dreamlab.views import html
from dreamlab.widgets.controls import editor, field, row
from dreamlab.widgets.panel import Panel


class PersonaPanel(Panel):
    """`value` has the bot's `soul` and `skills`, and `about_you`."""

    @property
    def value(self) -> Persona:
        bot = self.bench._bot._record()
        with self._lab._runtime.store.read() as db:
            return persona_of(db, bot)

    def _forget(self) -> None:
        self._skill_name: str | None = None

    def _controls(self) -> Sequence[w.Widget]:
        self._soul = editor("Soul: who the bot is", 5)
        self._about = editor("About you: shared by every bot", 5)
        self._skill = self._watch(
            field(w.Combobox, "Skill", 200, placeholder="new or known"), self._open_skill
        )
        self._skill_text = editor("Its text; an empty one removes the skill", 3)
        return [
            self._view,
            row(self._soul, self._about),
            row(self._skill, self._skill_text, top=True),
            row(self._button("Save", self._save, primary=True)),
            self._notice,
        ]

    def _sync(self) -> None:
        persona = self.value
        name = next(iter(persona.skills), "") if self._skill_name is None else self._skill_name
        self._set(self._soul, value=persona.soul)
        self._set(self._about, value=persona.about_you)
        self._set(self._skill, options=list(persona.skills), value=name)
        self._set(self._skill_text, value=persona.skills.get(name, ""))

    def _static(self) -> str:
        persona = self.value
        texts = {"soul": persona.soul, "about you": persona.about_you}
        return html.fragment(
            "fields", values=texts | {f"skill {k}": v for k, v in persona.skills.items()}
        )

    def _open_skill(self, name: str) -> None:
        self._skill_name = name.strip()

    def _save(self) -> str:
        name, text = self._skill.value.strip(), self._skill_text.value.strip()
        if text and not name:
            raise InputError("Give the skill a name.")
        skills = {key: each for key, each in (self.value.skills | {name: text}).items() if each}
        # Only what was typed here, so that a change made elsewhere meanwhile stands.
        if self._is_typed_in(self._about):
            self._lab.about_you = self._about.value
        if self._is_typed_in(self._soul):
            self.bench._bot.configure(soul=self._soul.value)
        if self._is_typed_in(self._skill_text):
            self.bench._bot.configure(skills=skills)
        self.bench.refresh()
        return "Saved."

    def _is_typed_in(self, control: w.Textarea) -> bool:
        return bool(control.value != self._synced.get((control, "value")))
