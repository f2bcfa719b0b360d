-- What users query. Columns may be added, but none is ever renamed or removed.
create or replace view store.named as
select id, case when kind like '%bot' then name end as bot,
    case when kind like '%room' then name end as room
from store.owners;

create or replace view bots as
select name as bot, created_at,
    profile ->> 'model' as model, profile ->> 'recipe' as recipe,
    (profile ->> 'memory_cap')::integer as memory_cap, (profile ->> 'dreaming')::boolean as dreaming
from store.owners where kind = 'bot';

create or replace view messages as
select m.id, o.bot, o.room, c.name as conversation, m.role,
    nullif(m.speaker, '') as speaker, m.text, m.created_at, m.position,
    nullif(m.tool_calls, '') as tool_calls
from store.messages m
join store.conversations c on c.id = m.conversation_id
join store.named o on o.id = c.owner_id
where m.role in ('user', 'assistant', 'tool', 'system');

create or replace view summaries as
select m.id, coalesce(side.bot, o.bot) as bot, o.room, c.name as conversation, m.text, m.created_at
from store.messages m
join store.conversations c on c.id = m.conversation_id
join store.named o on o.id = c.owner_id
left join store.named side on side.id = m.bot_id
where m.role = 'summary';

create or replace view conversations as
select o.bot, o.room, c.name as conversation, nullif(c.title, '') as title,
    nullif(c.project, '') as project, c.origin, nullif(c.format, '') as format,
    nullif(c.source, '') as source, m.started_at, m.ended_at,
    coalesce(m.messages, 0) as messages, coalesce(m.speech, 0) as speech
from store.conversations c
join store.named o on o.id = c.owner_id
left join (
    select conversation_id, min(created_at) as started_at, max(created_at) as ended_at,
        count(*) as messages, count(*) filter (role in ('user', 'assistant')) as speech
    from store.messages where role in ('user', 'assistant', 'tool', 'system') group by all
) m on m.conversation_id = c.id
where c.origin != 'dreams' and not c.deleted;

create or replace view model_calls as
select c.dream_id as dream, o.bot, o.room, talk.name as conversation, c.number, c.created_at,
    c.model, c.input_tokens, c.output_tokens, c.cost, c.seconds, nullif(c.error, '') as error,
    c.request, c.reply
from store.calls c
join store.named o on o.id = c.owner_id
left join store.conversations talk on talk.id = c.conversation_id;

create or replace view dreams as
select d.id, o.bot, o.room, d.status, d.trigger, d.started_at, d.finished_at, d.seconds,
    d.window_start, d.window_end, d.model, d.recipe_name as recipe, d.recipe_hash,
    d.version_before, d.version_after, len(d.conversation_ids) as conversations,
    coalesce(c.calls, 0) as calls, coalesce(c.input_tokens, 0) as input_tokens,
    coalesce(c.output_tokens, 0) as output_tokens,
    case when c.calls is null then 0 else c.cost end as cost,
    d.outcome ->> 'summary' as summary, d.error, d.warning
from store.dreams d
join store.named o on o.id = d.owner_id
left join (
    select dream_id, count(*) as calls, sum(input_tokens)::bigint as input_tokens,
        sum(output_tokens)::bigint as output_tokens, sum(cost) as cost
    from store.calls group by all
) c on c.dream_id = d.id;

create or replace view edits as
select dream, bot, room, number, edit.op, nullif(edit.text, '') as text, edit.targets as entries,
    edit.sources, nullif(edit.reason, '') as reason, nullif(edit.rejected, '') as rejected
from (
    select dream, bot, room, generate_subscripts(edits, 1) as number, unnest(edits) as edit
    from (
        select d.id as dream, o.bot, o.room, from_json(d.outcome -> 'edits', '[{"op": "text",
            "text": "text", "targets": "bigint[]", "sources": "bigint[]", "reason": "text",
            "rejected": "text"}]') as edits
        from store.dreams d join store.named o on o.id = d.owner_id
    )
);

create or replace view versions as
select o.bot, o.room, v.number as version, v.author, v.dream_id as dream, v.created_at, v.size,
    json_array_length(v.memory, 'entries')::bigint as entries
from store.versions v join store.named o on o.id = v.owner_id;

create or replace view store.version_entries as
select owner_id, version, created_at, unnest(entry) from (
    select owner_id, number as version, created_at, unnest(from_json(memory -> 'entries',
        '[{"id": "bigint", "text": "text", "stamp": "text", "kind": "text",
           "sources": "bigint[]", "pinned": "boolean"}]')) as entry
    from store.versions
);

create or replace view version_entries as
select o.bot, o.room, e.version, e.created_at, e.id as entry, e.text, e.stamp, e.kind, e.pinned,
    e.sources
from store.version_entries e join store.named o on o.id = e.owner_id;

create or replace view entries as
select o.bot, o.room, e.id as entry, unnest(e.latest), e.added_at, gone.created_at as removed_at,
    gone.number is null as current
from (
    select owner_id, id, min(created_at) as added_at, max(version) as last_version,
        arg_max({text: text, stamp: stamp, kind: kind, pinned: pinned, sources: sources}, version)
            as latest
    from store.version_entries group by all
) e
join store.named o on o.id = e.owner_id
left join store.versions gone on gone.owner_id = e.owner_id and gone.number = e.last_version + 1;

create or replace view changes as
select o.bot, o.room, v.number as version, v.author, v.dream_id as dream, v.created_at,
    unnest(v.change)
from (
    select owner_id, number, author, dream_id, created_at, unnest(from_json(changes,
        '[{"change": "text", "entry": "bigint", "before": "text", "after": "text",
           "before_entries": "bigint[]"}]')) as change
    from store.versions
) v join store.named o on o.id = v.owner_id;

create or replace view notes as
select o.bot, n.day, n.created_at, n.text from store.notes n join store.named o on o.id = n.bot_id;

create or replace view proposals as
select p.id, o.bot, p.job, p.action, p.text, nullif(p.old_text, '') as old_text, p.status,
    nullif(p.reason, '') as reason, p.created_at, p.decided_at, p.dream_id as dream
from store.proposals p join store.named o on o.id = p.bot_id;

create or replace view members as
select r.room, b.bot, m.joined_at, m.left_at
from store.members m
join store.named r on r.id = m.room_id
join store.named b on b.id = m.bot_id;

create or replace view rooms as
select r.name as room, main.bot as main_bot, r.created_at,
    (select coalesce(list(bot order by bot), []) from members
     where room = r.name and left_at is null) as bots
from store.owners r left join store.named main on main.id = r.main_bot_id
where r.kind = 'room';

create or replace view compactions as
select side.bot, o.room, c.name as conversation, k.created_at, k.policy, k.messages,
    k.tokens_saved, nullif(k.summary, '') as summary
from store.compactions k
join store.conversations c on c.id = k.conversation_id
join store.named o on o.id = c.owner_id
join store.named side on side.id = k.bot_id;

create or replace view jobs as
select o.bot, j.name as job, j.path, j.cron, j.mode, j.enabled
from store.jobs j join store.named o on o.id = j.bot_id;

create or replace view runs as
select r.id, o.bot, o.room, nullif(r.job, '') as job, r.slot, r.attempt, r.status, r.started_at,
    r.finished_at, r.dream_id as dream, nullif(r.detail, '') as detail,
    case when r.status not in ('running', 'skipped')
        then 'runs/' || r.owner_id || '/' || r.id || '.html' end as report
from store.runs r join store.named o on o.id = r.owner_id;

create or replace view nights as
select n.experiment_id as experiment, o.bot, o.room, n.recipe, n.cap, n.repeat, n.number as night,
    n.dreamt_at, n.status, n.size, json_array_length(n.outcome, '$.after.entries')::bigint as entries,
    json_array_length(n.changes)::bigint as changes, len(n.usage) as calls,
    coalesce(list_sum([c.input_tokens + c.output_tokens for c in n.usage]), 0)::bigint as tokens,
    case when len(n.usage) = 0 then 0 else list_sum([c.cost for c in n.usage]) end as cost,
    n.paid_calls, n.paid_cost, n.outcome ->> 'summary' as summary, n.error
from (
    select *, from_json(calls,
        '[{"input_tokens": "bigint", "output_tokens": "bigint", "cost": "double"}]') as usage
    from store.nights
) n join store.named o on o.id = n.owner_id;

create or replace view night_changes as
select n.experiment_id as experiment, o.bot, o.room, n.recipe, n.cap, n.repeat, n.number as night,
    n.dreamt_at, unnest(n.change)
from (
    select *, unnest(from_json(changes,
        '[{"change": "text", "entry": "bigint", "before": "text", "after": "text",
           "before_entries": "bigint[]", "reason": "text"}]')) as change
    from store.nights
) n join store.named o on o.id = n.owner_id;

create or replace view experiments as
select e.id, o.bot, o.room, e.name, e.created_at, e.status,
    json_keys(e.setup, 'variants') as recipes, coalesce(n.nights, 0) as nights,
    coalesce(n.paid_calls, 0) as paid_calls, coalesce(n.paid_cost, 0) as paid_cost, e.error,
    (e.setup ->> 'origin') is not null as imported, nullif(e.setup ->> '$.origin.note', '') as note
from store.experiments e
join store.named o on o.id = e.owner_id
left join (
    select experiment_id, owner_id, count(*) as nights, sum(paid_calls)::bigint as paid_calls,
        sum(paid_cost) as paid_cost
    from store.nights group by all
) n on n.experiment_id = e.id and n.owner_id = e.owner_id;

create or replace view probes as
select o.bot, o.room, p.position, probe ->> 'name' as name, probe ->> 'kind' as kind,
    array_to_string((probe -> 'phrasings')::text[], ' | ') as text,
    (probe ->> 'weight')::double as weight, p.sources, (probe -> 'quotes')::text[] as quotes,
    nullif(probe ->> 'replaced_by', '') as replaced_by, probe ->> 'author' as author,
    coalesce((probe ->> 'essential')::boolean, false) as essential
from store.probes p join store.named o on o.id = p.owner_id;

create or replace view verdicts as
select s.experiment_id as experiment, o.bot, o.room, s.created_at,
    method ->> 'matcher' as matcher, method ->> 'judge' as judge,
    unnest(from_json(verdict, '{"winner": "text", "difference": "double", "low": "double",
        "high": "double", "within_noise": "boolean", "text": "text", "tokens": "bigint",
        "cost": "double"}'))
from store.scorings s join store.named o on o.id = s.owner_id;

create or replace view scores as
select s.experiment_id as experiment, o.bot, o.room, unnest(s.arm)
from (
    select experiment_id, owner_id, unnest(from_json(scores,
        '[{"recipe": "text", "cap": "integer", "repeat": "integer", "score": "double",
           "recall": "double", "held": "integer", "facts": "integer",
           "false_entries": "integer"}]')) as arm
    from store.scorings
) s join store.named o on o.id = s.owner_id;
