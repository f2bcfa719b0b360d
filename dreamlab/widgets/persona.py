"""What a bot has in view besides memory: its soul, its skills and About you."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.errors import InputError
from dreamlab.records import Persona
from dreamlab.views import html
from dreamlab.widgets.controls import editor, field, row
from dreamlab.widgets.panel import Panel


class PersonaPanel(Panel):
    """`value` has the bot's `soul` and `skills`, and `about_you`."""

    @property
    def value(self) -> Persona:
        bot = self.bench._bot
        settings = bot.settings
        return Persona(bot.name, settings.soul, settings.skills, self._lab.about_you)

    def _forget(self) -> None:
        self._skill_name: str | None = None

    def _controls(self) -> Sequence[w.Widget]:
        self._soul = editor("Soul: who the bot is", 5)
        self._about = editor("About you: shared by every bot", 5)
        self._skill = field(w.Text, "Skill", 200, placeholder="its name")
        self._skill_text = editor("Its text; an empty one removes the skill", 3)
        return [
            row(self._soul, self._about),
            self._view,
            row(self._skill, self._skill_text, top=True),
            row(self._button("Save", self._save, primary=True)),
            self._notice,
        ]

    def _sync(self) -> None:
        persona = self.value
        if self._skill_name is None:
            self._skill_name = next(iter(persona.skills), "")
        self._set(self._soul, value=persona.soul)
        self._set(self._about, value=persona.about_you)
        self._set(self._skill, value=self._skill_name)
        self._set(self._skill_text, value=persona.skills.get(self._skill_name, ""))

    def _html(self) -> str:
        return self._render("skills", names=self.value.skills, opened=self._skill_name)

    def _static(self) -> str:
        persona = self.value
        texts = {"soul": persona.soul, "about you": persona.about_you}
        return html.fragment(
            "fields", values=texts | {f"skill {k}": v for k, v in persona.skills.items()}
        )

    def _on_skill(self, name: str) -> None:
        self._skill_name = name
        self._synced.pop((self._skill, "value"), None)
        self._synced.pop((self._skill_text, "value"), None)

    def _save(self) -> str:
        name, text = self._skill.value.strip(), self._skill_text.value.strip()
        if text and not name:
            raise InputError("Give the skill a name.")
        skills = self.value.skills
        if name != self._skill_name and name in skills:
            raise InputError(f"There is a skill {name!r} already. Open it, or give another name.")
        # Under another name, the open skill is renamed.
        skills = skills | {self._skill_name or "": ""} | {name: text}
        # Only what was typed here, so that a change made elsewhere meanwhile stands.
        if self._is_typed_in(self._about):
            self._lab.about_you = self._about.value
        if self._is_typed_in(self._soul):
            self.bench._bot.configure(soul=self._soul.value)
        if self._is_typed_in(self._skill) or self._is_typed_in(self._skill_text):
            self.bench._bot.configure(skills={key: each for key, each in skills.items() if each})
        self._on_skill(name if text else "")
        self.bench.refresh()
        return "Saved."

    def _is_typed_in(self, control: w.Widget) -> bool:
        return bool(control.value != self._synced.get((control, "value")))
