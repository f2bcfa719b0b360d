"""Makes a workspace in today's format with a row in every table, and a record of its views.

Run it once for each released format, and never again for that one:
python -m tests.store.released.make
"""

import json
import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import dreamlab
from dreamlab import schedule
from dreamlab.store.migrations import MIGRATIONS
from tests.support.model_server import Fails, ModelServer, Says, edits
from tests.support.world import Clock

FOLDER = Path(__file__).parent
BEGUN = datetime(2026, 3, 1, 12, tzinfo=UTC)


def views_of(lab):
    """Each view's rows as plain values, in an order that depends on no added column."""
    names = lab.sql("show tables")["name"]
    frames = {name: getattr(lab.frames, name)() for name in names}
    return {
        n: json.loads(f.to_json(orient="records", date_format="iso")) for n, f in frames.items()
    }


def live_in(lab, clock, server):
    lab.about_you = "Sam, who keeps tide gauges."
    ada = lab.add_bot("ada", soul="Terse.", skills={"review": "Read twice."}, **server.model)
    lab.add_bot("juniper", recipe="wyn360", dreaming=False)
    room = lab.add_room("hall", ["ada", "juniper"], main_bot="ada")
    lab.add_bot("idle")
    clock.advance(days=1)
    ada.configure(dreaming=False)
    schedule.tick(lab)

    server.play(Says("They counted."))
    chat = ada.conversation("long")
    chat.append(
        [
            {"role": role, "content": f"Nº {n} 🌊"}
            for n in range(26)
            for role in ("user", "assistant")
        ]
    )
    room.append("user", "I prefer mornings.", name="Ines")
    ada.conversation("gone").append("user", "Forget this.")
    ada.import_logs(*_forked_logs(lab.home.parent))
    ada.note("Gauge 4 is off.")
    ada.job("watch").add("Prod runs Postgres 17")
    ada.job("feeds", "manual").note("A paid plan is on offer")
    ada.memory.add("Reviews on a phone")
    ada.memory.pin("phone")
    ada.schedule_job("python", "jobs/python_version.py", "0 2 * * *", "manual")
    clock.advance(days=1)

    server.play(
        edits({"op": "add", "text": "Uses uv", "kind": "user", "sources": ["m1"]}), Fails(401)
    )
    ada.restore(ada.dream())
    with suppress(dreamlab.DreamError):
        ada.dream()
    room.dream(model="builtin")
    server.play(edits("Keeps tide gauges"))
    ada.replay(["hexbot"]).overrule("gauges", "Keeps tide gauges", True)
    with lab._runtime.store.write() as db:  # Where the logs lay is no part of the format.
        for table, column in (("conversations", "source"), ("marks", "key"), ("marks", "value")):
            db.run(
                f"update store.{table} set {column} = replace({column}, ?, '')",
                str(lab.home.parent),
            )
    ada.conversation("gone").delete()
    ada.preview()


def _forked_logs(folder):
    row = {"type": "user", "uuid": "u1", "parentUuid": None, "timestamp": BEGUN.isoformat()}
    for session in ("first", "fork"):
        rows = [row, row | {"uuid": session, "parentUuid": "u1"}]
        said = [
            each
            | {
                "sessionId": session,
                "message": {"role": "user", "content": f"I use uv ({each['uuid']})."},
            }
            for each in rows
        ]
        (file := folder / f"{session}.jsonl").write_text("\n".join(map(json.dumps, said)))
        yield file


def main():
    name, clock, server = MIGRATIONS[-1], Clock(BEGUN), ModelServer()
    with tempfile.TemporaryDirectory(prefix="format-") as scratch:
        lab = dreamlab.Lab(Path(scratch, "lab"), timezone="Europe/Helsinki", clock=clock)
        live_in(lab, clock, server)
        record = {"now": clock().isoformat(), "views": views_of(lab)}
        (lab.home / "views.json").write_text(json.dumps(record))
        shutil.rmtree(lab.home / ".locks")
        shutil.make_archive(str(FOLDER / name), "xztar", lab.home)
    server.stop()


if __name__ == "__main__":
    main()
