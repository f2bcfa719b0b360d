"""Experiments into files, and out of them."""

import logging
from pathlib import Path

import duckdb

from dreamlab.api.scores import Scores
from dreamlab.errors import InputError
from dreamlab.importing import sample
from dreamlab.scoring.score import LoadedExperiment
from dreamlab.sharing import file
from dreamlab.sharing.archive import is_experiment
from dreamlab.sharing.packing import pack
from dreamlab.sharing.unpacking import unpack
from dreamlab.store import experiments
from dreamlab.store.experiments import Record
from dreamlab.store.runtime import Runtime
from dreamlab.views.terminal import safe

log = logging.getLogger("dreamlab")

# Apart from the ids that count up, so that a user's first replay is still number 1.
_SAMPLE_ID = -1
# What values that have the right types, but do not fit together, can raise.
_FAULTS = (ValueError, LookupError, TypeError, ArithmeticError, StopIteration, duckdb.DataError)


def export(runtime: Runtime, experiment_id: int, path: Path, histories: bool, note: str) -> Path:
    if path.exists() and not is_experiment(path):
        raise InputError(f"{path} is there already, and is no experiment file. Give another name.")
    manifest, contents = pack(LoadedExperiment.load(runtime, experiment_id), histories, note)
    file.write(path, manifest, contents)
    whose, what = ", ".join(manifest.bots), "; ".join(manifest.private_text)
    log.warning("%s", safe(f"{path} holds private text of {whose}: {what}."))
    return path


def import_sample(runtime: Runtime) -> int:
    for session in (runtime.store.read, runtime.store.write):
        with session() as db:
            if experiments.exists(db, _SAMPLE_ID):
                break
            if db.writable:
                import_file(runtime, sample.RECORDED, _SAMPLE_ID)
    return _SAMPLE_ID


def import_file(runtime: Runtime, path: Path, experiment_id: int | None = None) -> Record:
    """It is scored before it is committed, so a file that cannot be shown leaves nothing."""
    manifest, contents = file.read(path)
    with runtime.store.write() as db:
        experiment_id = experiment_id or db.take_ids("experiments")
        try:
            judgements, method = unpack(runtime, db, manifest, contents, experiment_id)
            loaded = LoadedExperiment.load(runtime, experiment_id)
            if method:
                Scores(loaded, judgements, method)._store()
        except _FAULTS as fault:
            raise file.damaged(path, fault) from None
        return experiments.get(db, experiment_id)
