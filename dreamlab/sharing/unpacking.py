"""From the contents of a file, which nobody vouches for, to a stored experiment.

Each history gets an owner of its own, which is neither a bot nor a room: no list shows it, and no
scheduler sees it. The history stays one value with the file's own ids, apart from all messages.
"""

from msgspec import convert
from msgspec.structs import replace

from dreamlab.models.catalogue import ModelInfo
from dreamlab.recipe import ModelSettings, Recipe, code_in
from dreamlab.records import Profile
from dreamlab.replay.setup import MOST_ARMS, check_name
from dreamlab.scoring.judging import Judgement, Method
from dreamlab.sharing.file import Contents, Manifest, Subject
from dreamlab.store import experiments, marks, owners
from dreamlab.store.experiments import Arm, Origin, Record
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.times import check_cron, find_zone


def unpack(
    runtime: Runtime, db: Session, manifest: Manifest, contents: Contents, experiment_id: int
) -> tuple[dict[int, Judgement], Method | None]:
    """Returns its scoring, which is for the caller to store. Raises `ValueError` at a fault."""
    _check(contents)
    origin = Origin(manifest.note, manifest.versions, manifest.histories)
    setups, judgements = {}, {}
    for subject in contents.subjects:
        persona = subject.setup.persona
        kind: owners.OwnerKind = "imported room" if persona.room else "imported bot"
        owner_id = owners.add(db, kind, persona.name, Profile(dreaming=False), runtime.now()).id
        setups[owner_id] = replace(subject.setup.with_recipes(_confined), origin=origin)
        marks.put(db, owner_id, "history", {"": subject.history})
        marks.put(db, owner_id, "replies", {"": subject.replies})
        nights = [
            (Arm(owner_id, run.recipe, run.cap, run.repeat), night)
            for run in subject.runs
            for night in run.nights
        ]
        experiments.add_nights(db, experiment_id, nights)
        for ruling in subject.rulings:
            experiments.rule(db, owner_id, *ruling)
        if subject.judgement:
            judgements[owner_id] = _owned_by(subject.judgement, owner_id)
    status, error = contents.status, contents.error
    experiments.add(
        db, Record(experiment_id, manifest.name, contents.created_at, status, error, setups)
    )
    experiments.mark(db, experiment_id, status, error)
    method = contents.method
    return judgements, method and replace(method, model=method.model and _offline(method.model))


def _confined(recipe: Recipe) -> Recipe:
    return replace(recipe, model=_offline(recipe.model), untrusted=bool(code_in(recipe)))


def _offline(model: ModelSettings) -> ModelSettings:
    """A recorded model is never called. No export writes a server, but anyone can edit a file."""
    if model.recorded:
        convert(model.recorded.info, ModelInfo)
    elif model.is_named:
        raise ValueError("a model is not a recorded one")
    return replace(model, api_base=None, definition=None)


def _owned_by(judgement: Judgement, owner_id: int) -> Judgement:
    return replace(
        judgement,
        measures=[(arm._replace(owner_id=owner_id), values) for arm, values in judgement.measures],
        findings=[f._replace(arm=f.arm._replace(owner_id=owner_id)) for f in judgement.findings],
    )


def _check(contents: Contents) -> None:
    subjects = contents.subjects
    if sum(len(each.runs) for each in subjects) > MOST_ARMS:
        raise ValueError(f"it has more runs than the limit of {MOST_ARMS:,}")
    if len({each.setup.persona.name for each in subjects}) < len(subjects):
        raise ValueError("two of its histories have one name")
    if len({tuple(each.setup.variants) for each in subjects}) > 1:
        raise ValueError("its histories have different recipes")
    if any(bool(each.judgement) != bool(contents.method) for each in subjects):
        raise ValueError("a part of its scoring is missing")
    for subject in subjects:
        _check_runs(subject)
        _check_history(subject)


def _check_runs(subject: Subject) -> None:
    setup, runs = subject.setup, subject.runs
    if not (runs and len(runs) == len(setup.variants) * len(setup.caps) * setup.repeats):
        raise ValueError("a run is missing")
    arms = Record(0, "", setup.until, "complete", None, {0: setup}).arms
    if {arm[1:] for arm in arms} != {(run.recipe, run.cap, run.repeat) for run in runs}:
        raise ValueError("a run is missing")
    if not all(1 <= cap <= 1_000_000 for cap in setup.caps):
        raise ValueError("a cap is out of range")
    if any(night.number != n for run in runs for n, night in enumerate(run.nights, 1)):
        raise ValueError("a night is missing")
    for name, stages in setup.variants.items():
        check_name(name)
        if not (stages and stages[0].first_night == 1):
            raise ValueError("a recipe is missing")


def _check_history(subject: Subject) -> None:
    setup, history = subject.setup, subject.history
    if not setup.settings:
        raise ValueError("its time zone is missing")
    find_zone(setup.settings.timezone)
    if setup.cron:
        check_cron(setup.cron)
    lines, talks = history.snapshot.lines, history.snapshot.talks
    if not {*(line.conversation_id for line in lines), *history.sides} <= talks.keys():
        raise ValueError("a conversation is missing")
    if (times := [line.message.created_at for line in lines]) != sorted(times):
        raise ValueError("its messages are out of order")
