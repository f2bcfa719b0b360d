"""A whole Hexbot home into bots and rooms.

Each part has a mark of what it was at the last import, and only what differs from that is taken
over. A part commits with its mark, so an import that is killed can simply be run again.

A setting that changed on both sides keeps its value here. The cutoff never moves back, nor past
unread messages from other sources. Hexbot keeps no verdicts, so a proposal that a dream read counts
as applied if the next memory shows it word for word. It does not time additions to notes, so a
day's notes count from when their file was last written.
"""

from pathlib import Path

from dreamlab.bots.names import is_name
from dreamlab.errors import InputError, NotFoundError, suggest
from dreamlab.exporting import syncing
from dreamlab.exporting.state import last_lines
from dreamlab.files import path_key
from dreamlab.formats.hexbot import BotRow, Catalogue, Conversations, Home
from dreamlab.formats.hexbot.home import is_folder_name
from dreamlab.formats.memory_files import MemoryFile
from dreamlab.importing.hexbot.notes import import_notes, import_proposals
from dreamlab.importing.hexbot.past import FORMAT, Past
from dreamlab.importing.hexbot.rooms import import_rooms
from dreamlab.importing.hexbot.settings import import_about_you, import_settings
from dreamlab.importing.intake import Intake, Seen
from dreamlab.store.imports import Sourced

_LONGEST_FOLDER_NAME = 255


def import_home(intake: Intake, path: Path, only: str | None) -> None:
    runtime = intake.runtime
    home = Home(path, runtime.zone)
    catalogue = Catalogue(home)
    conversations = Conversations(home, catalogue)
    chosen = _chosen(home, catalogue, only)
    new = set()
    for bot in chosen:
        intake.progress(f"Reading Hexbot's {bot.name}")
        with runtime.store.write() as db:
            if not intake.find(db, bot.name):
                intake.create(
                    runtime.at(bot.created_at or runtime.now()), bot.name, recipe="hexbot"
                )
                new.add(bot.name)
            import_settings(intake, db, home, bot)
            import_about_you(intake, db, home, bot.owner_id if len(chosen) == 1 else "local")
            import_notes(intake, db, home, bot.name)
        _import_sections(intake, home, conversations, bot.name)
    # Before the bots' pasts, since a cutoff covers only the messages that are there by then.
    import_rooms(intake, catalogue, conversations, {bot.name for bot in chosen}, new)
    for bot in chosen:
        intake.progress(f"Reading the dreams of Hexbot's {bot.name}")
        _import_past(intake, home, catalogue, bot.name)
    intake.found |= bool(chosen)
    intake.counts["files"] += 1
    intake.formats[FORMAT] += 1
    intake.skipped += dict.fromkeys(home.skipped)
    for source in (catalogue.source, conversations.source):
        intake.estimate(source.name, source.estimated)


def _chosen(home: Home, catalogue: Catalogue, only: str | None) -> list[BotRow]:
    bots: dict[str, BotRow] = {}
    for bot in catalogue.bots:
        name = bot.name
        if (
            is_folder_name(name)
            and is_name(name, _LONGEST_FOLDER_NAME)
            and name.lower() not in bots
        ):
            bots[name.lower()] = bot
        else:
            home.skip(catalogue.source.path, f"{name[:80]!r} cannot name a bot here")
    if only is None:
        return list(bots.values())
    if only.lower() not in bots:
        known = [bot.name for bot in bots.values()]
        raise NotFoundError(f"{home.path} has no bot {only!r}. {suggest(only, known)}")
    return [bots[only.lower()]]


def _import_sections(intake: Intake, home: Home, conversations: Conversations, bot: str) -> None:
    key, state = path_key(home.path), intake.state(conversations.files(bot), FORMAT)
    if (seen := intake.seen(bot).get(key)) and seen.state == state:
        intake.counts["known"] += seen.messages
        home.skipped += seen.skipped
        return
    messages, reported = 0, len(home.skipped)
    for log in conversations.of_bot(bot):
        if not log.is_blank:
            intake.add(bot, Sourced(log, FORMAT, key))
            messages += len(log.messages)
    intake.mark(bot, key, Seen(state, FORMAT, messages, tuple(home.skipped[reported:])))
    intake.commit()


def _import_past(intake: Intake, home: Home, catalogue: Catalogue, name: str) -> None:
    place = home.memory(name)
    files: list[MemoryFile] = []
    try:
        files = place.read()[0] if place.path.is_file() else []
    except InputError as error:
        home.skip(place.path, str(error))
    with intake.runtime.store.write() as db:
        bot = intake.bot(db, name)
        past = Past(intake, db, bot, last_lines(db, bot.id, place))
        for dream in catalogue.dreams:
            if dream.bot == name and not dream.room_id:
                past.add_dream(dream, dream.memory_before, dream.memory_after)
        if files:
            past.arrive_at(files[0].lines)
            syncing.take_in(intake.runtime, bot.id, place, files)
        past.move_cutoff(catalogue)
        import_proposals(intake, db, catalogue, bot, name)
