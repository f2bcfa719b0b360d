"""What a bot has in view besides memory: its soul, its skills and About you."""

from collections.abc import Sequence

import ipywidgets as w

from dreamlab.api.bot import Bot
from dreamlab.errors import InputError
from dreamlab.records import Persona
from dreamlab.views import html
from dreamlab.widgets.controls import editor, field, row
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Offer, Panel


class PersonaPanel(Panel):
    """`value` has the bot's `soul` and `skills`, and `about_you`."""

    _heading = "{}'s soul and skills"

    @property
    def value(self) -> Persona:
        bot = self.bench._bot
        settings = bot.settings
        return Persona(bot.name, settings.soul, settings.skills, self._lab.about_you)

    def _forget(self) -> None:
        self._opened: str | None = None

    def _controls(self) -> Sequence[w.Widget]:
        self._soul = Form(text=editor("Soul: who the bot is", 5))
        self._about = Form(text=editor("About you: shared by every bot", 5))
        self._skill = Form(
            name=field(w.Text, "Skill", 200, placeholder="its name", continuous_update=True),
            text=editor("Its text; an empty one removes the skill", 3),
        )
        forms = (self._soul, self._about, self._skill)
        return [
            row(*self._soul, *self._about),
            self._view,
            row(*self._skill, top=True),
            row(self._button("Save", self._save, primary=True, saves=forms)),
            self._notice,
        ]

    def _sync(self) -> None:
        persona, bot_id = self.value, self.bench.owner.id
        if (name := self._opened) is None:
            name = self._opened = next(iter(persona.skills), "")
        self._soul.show(bot_id, text=persona.soul)
        self._about.show(None, text=persona.about_you)
        self._skill.show((bot_id, name), name=name, text=persona.skills.get(name, ""))

    def _html(self) -> str:
        return self._render("skills", names=self.value.skills, opened=self._opened)

    def _static(self) -> str:
        persona = self.value
        texts = {"soul": persona.soul, "about you": persona.about_you}
        return html.fragment(
            "fields", values=texts | {f"skill {k}": v for k, v in persona.skills.items()}
        )

    def _on_skill(self, name: str) -> None:
        self._opened = name

    def _save(self) -> Offer | str:
        """Only what was typed here, so that a change made elsewhere meanwhile stands."""
        bot = self.bench._bot
        if self._about.edits:
            self._lab.about_you = self._about.values["text"]
            self._about.clear()
        if self._soul.edits:
            bot.configure(soul=self._soul.values["text"])
            self._soul.clear()
        done = self._save_skill(bot) if self._skill.edits else "Saved."
        self.bench.refresh()
        return done

    def _save_skill(self, bot: Bot) -> Offer | str:
        """Another name renames the open skill. With another text too, it is a new skill."""
        name, text = (each.strip() for each in self._skill.values.values())
        old, skills = self._opened or "", dict(bot.settings.skills)
        if text and not name:
            raise InputError("Give the skill a name.")
        if name != old and name in skills:
            raise InputError(f"There is a skill {name!r} already. Open it, or give another name.")
        is_new = text and name != old and "text" in self._skill.edits
        was = None if is_new or (text and name == old) else skills.pop(old, None)
        bot.configure(skills=skills | ({name: text} if text else {}))
        self._skill.clear()
        self._opened = name if text else ""
        if text or not was:
            return "Saved."

        def undo() -> None:
            bot.configure(skills={old: was, **bot.settings.skills})
            self.bench.refresh()

        return Offer(f"The skill {old!r} is removed.", "Undo", undo)
