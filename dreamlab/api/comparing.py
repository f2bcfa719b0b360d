"""Probes, replay and judge in one go, under one estimate and one budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from pandas import DataFrame

from dreamlab import components
from dreamlab.api import replaying
from dreamlab.api.arguments import dream_options
from dreamlab.api.replaying import RunOptions
from dreamlab.api.scores import Scores
from dreamlab.bots.rooms import dreaming_profile
from dreamlab.compaction.compact import Trial
from dreamlab.dreaming.planning import DreamOptions, settle_recipe
from dreamlab.errors import InputError, RefusedError
from dreamlab.exporting import sync, syncing
from dreamlab.importing.sample import is_sample_bot
from dreamlab.memory.entries import Line, Memory, split_stamp
from dreamlab.memory.merging import as_memory
from dreamlab.memory.outcome import Outcome
from dreamlab.models.catalogue import is_listed
from dreamlab.models.dispatch import Dispatcher
from dreamlab.models.estimate import Estimate
from dreamlab.models.steps import Job, Step, Steps
from dreamlab.named_model import BUILTIN
from dreamlab.probes import stored
from dreamlab.probes.files import SAMPLE, read_probes
from dreamlab.probes.matching import JUDGE, WORDS, Match, match
from dreamlab.probes.probe import Probe
from dreamlab.recipe import Recipe
from dreamlab.records import Message, Profile
from dreamlab.replay import running
from dreamlab.replay.setup import load_inputs, recipes_of
from dreamlab.scoring import own_probes, score, survival, verdict
from dreamlab.scoring.estimate import add_judging
from dreamlab.scoring.judging import PROBES_A_CALL, Judgement, Method, batches
from dreamlab.scoring.score import LoadedExperiment
from dreamlab.store import owners
from dreamlab.store.experiments import Night, Reading, Record, Setup
from dreamlab.store.runtime import Runtime

Arguments = Mapping[str, Any]


def probes_of(runtime: Runtime, owner_id: int) -> list[Probe]:
    """Those in the workspace's file and in the store. A sample bot starts with the sample's."""
    with runtime.store.read() as db:
        owner = owners.get(db, owner_id)
        own, is_set = stored.load(db, owner), stored.progress(db, owner_id).is_set
    listed = stored.in_file(runtime, owner)
    if not (is_set or any(probe.bot for probe in listed)) and is_sample_bot(runtime, owner_id):
        listed = [*(p for p in read_probes(SAMPLE, runtime.zone) if p.is_for(owner.name)), *listed]
    return list({probe.name.casefold(): probe for probe in (*own, *listed)}.values())


def judge_of(
    runtime: Runtime, judge: str | Recipe | None, api_base: str | None, used: Sequence[Recipe] = ()
) -> Recipe:
    """A model that one of the `used` recipes has is asked as it is there. None gives no model."""
    if isinstance(judge, Recipe):
        options = DreamOptions(recipe=judge, api_base=api_base)
    else:
        options = DreamOptions(recipe=Recipe.load(), model=judge or BUILTIN, api_base=api_base)
    recipe = settle_recipe(runtime, Profile(), options)
    if judge and not recipe.model.is_named:
        raise InputError("builtin cannot judge. Name a model, or leave `judge` out.")
    for model in (
        each.model for each in used if each.model.name == judge and not each.model.recorded
    ):
        longest = max(model.max_tokens, recipe.model.max_tokens)
        server = api_base or model.api_base
        recipe = replace(recipe, model=replace(model, max_tokens=longest, api_base=server))
        break
    return unlimited(recipe)


def unlimited(recipe: Recipe) -> Recipe:
    """A step may be a user's scorer with many calls. The budget of the whole run holds it."""
    return recipe.change(budget=dict.fromkeys(("calls", "tokens", "cost"), 10**9))


def method_of(judge: Recipe, arguments: Arguments, probes: int, of_compaction: bool) -> Method:
    name = judge.model.name if judge.model.is_named else None
    matcher = components.name_of(arguments.get("matcher") or (JUDGE if name else WORDS))
    given = arguments.get("scorers") or ()
    listed = [given] if isinstance(given, str) or callable(given) else given
    scorers = tuple(map(components.name_of, listed))
    components.check("matcher", matcher)
    for scorer in scorers:
        components.check("scorer", scorer)
    # A summary may rest on tool output, which the judge is not shown.
    truth = bool(name and arguments.get("truth", True) and not of_compaction)
    baselines = arguments.get("baselines", False)
    return Method(matcher, name, truth, scorers, baselines, probes, judge.model if name else None)


def scores_of(
    loaded: LoadedExperiment,
    probes: Sequence[Probe],
    judge: Recipe,
    arguments: Arguments,
    dispatcher: Dispatcher | None = None,
) -> Scores:
    runtime = loaded.runtime
    runtime.find_code()
    with runtime.store.read() as db:
        has_deleted_text = score.watch_over(runtime, loaded.inputs).affected(db)
    if has_deleted_text and loaded.record.id:
        loaded = LoadedExperiment.load(runtime, loaded.record.id)
    method = method_of(judge, arguments, len(set(probes)), loaded.record.of_compaction)
    dispatcher = dispatcher or RunOptions.among(arguments).dispatcher([judge])
    return Scores(loaded, score.judge(loaded, probes, method, judge, dispatcher), method)


def recipe_of(method: Method) -> Recipe:
    """The judge of a stored scoring."""
    recipe = unlimited(Recipe.load())
    return replace(recipe, model=method.model or replace(recipe.model, name=BUILTIN))


def rescored(
    loaded: LoadedExperiment,
    judgements: Mapping[int, Judgement],
    method: Method,
    dispatcher: Dispatcher,
) -> Scores:
    """By the probes and the method of a stored scoring, which it replaces."""
    probes = [
        replace(probe, bot=loaded.record.setups[owner_id].persona.name)
        for owner_id, judgement in judgements.items()
        for probe in judgement.probes
    ]
    loaded.runtime.find_code()
    found = score.judge(loaded, probes, method, recipe_of(method), dispatcher)
    scores = Scores(loaded, found, method)
    scores._store()
    return scores


@dataclass
class Plan:
    """What a comparison will do. Making it calls no model."""

    runtime: Runtime
    arguments: Arguments
    setups: dict[int, Setup]
    judge: Recipe
    # None where the bots' own are used.
    given_probes: list[Probe] | None
    suggestions: list[own_probes.Suggestion]

    @classmethod
    def of(cls, runtime: Runtime, owner_ids: Sequence[int], arguments: Arguments) -> "Plan":
        setups = replaying.setups_of(runtime, owner_ids, arguments)
        used = recipes_of(setups)
        judge = arguments["judge"] or next((r.model.name for r in used if r.model.is_named), None)
        recipe = judge_of(runtime, judge, _server_for(judge, used, arguments["api_base"]), used)
        runtime.find_code()
        method_of(recipe, arguments, 0, False)  # A wrong name should cost nothing.
        given = arguments["probes"]
        probes = None if given is None else read_probes(given, runtime.zone)
        wanting = [n for n in setups if judge and given is None and _wants_probes(runtime, n)]
        focus = arguments["focus"]
        plans = [own_probes.plan_suggestion(runtime, n, recipe, focus, False) for n in wanting]
        return cls(runtime, arguments, setups, recipe, probes, plans)

    @cached_property
    def probes(self) -> list[Probe]:
        """As they stand when first asked for, so ask only once the suggestions are saved."""
        if self.given_probes is not None:
            return self.given_probes
        return [
            replace(probe, bot=setup.persona.name)
            for owner_id, setup in self.setups.items()
            for probe in probes_of(self.runtime, owner_id)
        ]

    def estimate(self) -> Estimate:
        total = running.estimate(self.runtime, self.setups, self.arguments["progress"])
        total.add_jobs(plan.job for plan in self.suggestions)
        inputs = load_inputs(self.runtime, self.setups)
        total.warnings = list(verdict.cannot_differ(list(inputs.values())))
        unread = {plan.owner_id: plan.characters for plan in self.suggestions}
        for owner_id, source in inputs.items() if self.judge.model.is_named else ():
            add_judging(
                total, self.judge, source, self.probes, unread.get(owner_id, 0), len(inputs)
            )
        return total

    def dispatcher(self) -> Dispatcher:
        return RunOptions.among(self.arguments).dispatcher([*recipes_of(self.setups), self.judge])

    def run(self) -> Scores:
        dispatcher = self.dispatcher()
        own_probes.suggest(self.runtime, self.suggestions, dispatcher)
        name = replaying.name_of(self.setups, self.arguments)
        return self.replay_and_judge(self.setups, name, self.probes, dispatcher)

    def replay_and_judge(
        self,
        setups: Mapping[int, Setup],
        name: str,
        probes: Sequence[Probe],
        dispatcher: Dispatcher,
    ) -> Scores:
        record = running.run(self.runtime, setups, name, dispatcher)
        if record.error:
            raise RefusedError(f"No verdict: experiment {record.id} stopped. {record.error}")
        loaded = LoadedExperiment.load(self.runtime, record.id)
        scores = scores_of(loaded, probes, self.judge, self.arguments, dispatcher)
        scores._store()
        return scores


def _wants_probes(runtime: Runtime, owner_id: int) -> bool:
    """Those that a model wrote grow with the history. A person's own are left at that."""
    with runtime.store.read() as db:
        was_read = bool(stored.progress(db, owner_id).cursor.spans)
    return was_read or not probes_of(runtime, owner_id)


def _server_for(judge: object, used: Sequence[Recipe], api_base: str | None) -> str | None:
    """`api_base` is the recipes' server. It is the judge's too, unless that has one of its own."""
    routes = {(each.model.name or "").partition("/")[0] for each in used if each.model.is_named}
    if not (isinstance(judge, str) and "/" in judge):
        return None
    return (
        api_base
        if not routes or (judge.partition("/")[0] in routes and not is_listed(judge))
        else None
    )


def suggest_probes(runtime: Runtime, owner_id: int, arguments: Arguments) -> None:
    with runtime.store.read() as db:
        profile = dreaming_profile(db, owners.get(db, owner_id))
    options = DreamOptions(model=arguments["model"], api_base=arguments["api_base"])
    own = settle_recipe(runtime, profile, options)
    if not own.model.is_named:
        raise InputError("Writing probes takes a model. Name one with `model=` or --model.")
    recipe = judge_of(runtime, own.model.name, None, [own])
    focus, again = arguments["focus"], arguments["again"]
    plan = own_probes.plan_suggestion(runtime, owner_id, recipe, focus, again)
    own_probes.suggest(runtime, [plan], RunOptions.among(arguments).dispatcher([recipe]))


def score_memories(runtime: Runtime, owner_id: int, arguments: Arguments) -> Scores:
    """Each memory as the one night of a replay that read everything, and that is not stored."""
    given = arguments["memory"]
    named = given if isinstance(given, Mapping) else {"memory": given}
    memories = {name: _memory(runtime, each) for name, each in named.items()}
    recipes = {
        name: Recipe.load().change(options={"memory": name}, dreamer=BUILTIN) for name in memories
    }
    setups = replaying.setups_of(runtime, [owner_id], {"recipes": recipes})
    record = Record(0, "", runtime.now(), "complete", None, setups)
    inputs = load_inputs(runtime, setups)
    everything = Reading(dict.fromkeys(line.message.id for line in inputs[owner_id].past.lines))
    nights = {
        arm: [
            Night(
                1,
                setups[owner_id].until,
                "complete",
                Outcome(Memory(), memories[arm.recipe]),
                None,
                everything,
            )
        ]
        for arm in record.arms
    }
    given = arguments["probes"]
    probes = probes_of(runtime, owner_id) if given is None else read_probes(given, runtime.zone)
    judge = judge_of(runtime, arguments["judge"], arguments["api_base"], recipes_of(setups))
    return scores_of(LoadedExperiment(runtime, record, nights, inputs), probes, judge, arguments)


def survival_of(
    runtime: Runtime,
    bot_id: int,
    messages: Sequence[Message],
    trials: Mapping[str, Trial],
    arguments: Arguments,
) -> DataFrame:
    with runtime.store.read() as db:
        bot = owners.get(db, bot_id)
    probes = [p for p in read_probes(arguments["probes"], runtime.zone) if p.is_for(bot.name)]
    used = (
        [settle_recipe(runtime, bot.profile, dream_options(runtime, arguments))]
        if arguments["judge"]
        else []
    )
    judge = judge_of(runtime, arguments["judge"], None, used)
    matcher, found = method_of(judge, arguments, 0, True).matcher, list[Match]()

    def steps(some: Sequence[Probe], texts: Sequence[str]) -> Steps[None]:
        result = yield Step(judge, partial(match, matcher, some, texts), list, is_local=True)
        if result.error:
            raise result.error
        found.extend(result.value)

    said = survival.said_in(probes, messages)
    summaries = sorted({trial.context.summary for trial in trials.values()} - {""})
    replies = running.replies_of(runtime, [bot_id])[bot_id]
    jobs = [Job(steps(some, summaries), replies) for some in batches([*said], PROBES_A_CALL)]
    RunOptions().dispatcher([judge]).run(jobs if summaries else [])
    return DataFrame(list(survival.fates(said, trials, found)), columns=["probe", "kind", *trials])


def _memory(runtime: Runtime, given: Any) -> Memory:
    if isinstance(given, Path):
        files, _ = sync.read_place(syncing.find_place(runtime, None, given, None))
        return as_memory([line for file in files for line in file.lines], Memory())
    lines = (
        Line(*split_stamp(str(each)))
        for each in (given.splitlines() if isinstance(given, str) else given)
    )
    return as_memory([line for line in lines if line.text], Memory())
