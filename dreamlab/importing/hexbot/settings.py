"""Souls, skills, caps and About you: taken over where they were not changed here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dreamlab.formats.common.naming import fingerprint
from dreamlab.formats.hexbot import BotRow, Home
from dreamlab.importing.intake import Intake
from dreamlab.records import Profile
from dreamlab.store import marks, owners
from dreamlab.store.session import Session

_SKILL = "skill "


def import_settings(intake: Intake, db: Session, home: Home, row: BotRow) -> None:
    bot = intake.bot(db, row.name)
    found = {
        "soul": home.soul(row.name),
        "memory_cap": home.memory_cap(row.name),
        "dreaming": bool(row.dream_enabled),
    }
    found |= {_SKILL + name: text for name, text in home.skills(row.name).items()}
    # A skill that is gone from Hexbot goes here too. One that cannot be read stays as it is.
    theirs: dict[str, Any] = dict.fromkeys(
        key for key in marks.get(db, bot.id, "setting", str) if key not in found
    )
    theirs |= {key: value for key, value in found.items() if value is not None}
    ours = _flat(bot.profile)
    values = ours | _taken_over(
        intake, db, home, home.profile(row.name), bot.id, _flat(Profile()), ours, theirs
    )
    if values != ours:
        skills = {
            key.removeprefix(_SKILL): text
            for key, text in values.items()
            if key.startswith(_SKILL) and text is not None
        }
        plain = {key: value for key, value in values.items() if not key.startswith(_SKILL)}
        owners.set_profile(db, bot.id, replace(bot.profile, skills=skills, **plain))


def import_about_you(intake: Intake, db: Session, home: Home, user: str) -> None:
    name = "About you"
    if (text := home.about_you(user)) is not None:
        ours, folder = {name: owners.about_you(db)}, home.path / "users" / user
        if _taken_over(intake, db, home, folder, marks.WORKSPACE, {name: ""}, ours, {name: text}):
            owners.set_about_you(db, text)


def _taken_over(
    intake: Intake,
    db: Session,
    home: Home,
    source: Path,
    owner_id: int,
    defaults: Mapping[str, Any],
    ours: Mapping[str, Any],
    theirs: Mapping[str, Any],
) -> dict[str, Any]:
    """The values that changed in Hexbot and not here. One that changed in both is reported."""
    before = marks.get(db, owner_id, "setting", str)
    taken, settled = {}, {}
    for key, value in theirs.items():
        base, mark = before.get(key) or fingerprint(defaults.get(key)), fingerprint(value)
        if mark == base:
            continue
        if ours.get(key) == value:
            settled[key] = mark
        elif fingerprint(ours.get(key)) == base:
            taken[key], settled[key] = value, mark
        else:
            home.skip(source, f"{key} was set in dreamlab too, and stays as it is here")
    marks.put(db, owner_id, "setting", settled)
    intake.counts["settings"] += len(taken)
    return taken


def _flat(profile: Profile) -> dict[str, Any]:
    plain = {"soul": profile.soul, "memory_cap": profile.memory_cap, "dreaming": profile.dreaming}
    return plain | {_SKILL + name: text for name, text in profile.skills.items()}
