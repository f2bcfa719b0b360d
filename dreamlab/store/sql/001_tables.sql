-- Ids count up from `counters`. There are no key constraints: one writer works at a time, and
-- their indexes would slow every insert.
create schema store;

create table store.migrations (name text not null, applied_at timestamptz default now());
create table store.counters (name text not null, last bigint not null);
create table store.texts (name text not null, text text not null);

-- Whoever has a memory and dreams: a bot or a room.
create table store.owners (
    id bigint not null,
    kind text not null,
    name text not null,
    created_at timestamptz not null,
    profile text not null,
    cursor text not null,
    main_bot_id bigint
);

create table store.members (
    room_id bigint not null,
    bot_id bigint not null,
    joined_at timestamptz not null,
    left_at timestamptz
);

create table store.conversations (
    id bigint not null,
    owner_id bigint not null,
    name text not null,
    title text not null,
    project text not null,
    origin text not null,  -- import, live, room or dreams
    format text not null,
    source text not null,
    deleted boolean not null default false
);

-- Besides a message's own roles, `role` can be `withdrawn` or `deleted`. Such a row stays for its
-- key, so that no import brings it back. Naming the compression spares a large import DuckDB's
-- trial of each kind.
create table store.messages (
    id bigint not null,
    conversation_id bigint not null,
    arrival bigint not null,  -- the id at first, and a new one whenever the text changes
    position bigint not null,
    role text not null,
    speaker text not null,
    text text not null using compression zstd,
    length integer not null,
    created_at timestamptz not null,
    key text not null using compression uncompressed,
    tool_calls text not null using compression zstd,
    tool_call_id text not null using compression uncompressed,
    bot_id bigint  -- in a room: the bot that spoke, or whose side a summary is of
);

create table store.compactions (
    conversation_id bigint not null,
    bot_id bigint not null,
    created_at timestamptz not null,
    policy text not null,
    through bigint not null,  -- the id of the last message that left the context
    messages integer not null,
    tokens_saved integer not null,
    summary text not null
);

create table store.versions (
    owner_id bigint not null,
    number integer not null,
    author text not null,
    dream_id bigint,
    created_at timestamptz not null,
    size integer not null,
    memory text not null,
    changes text not null
);

create table store.dreams (
    id bigint not null,
    owner_id bigint not null,
    status text not null,
    trigger text not null,
    started_at timestamptz not null,
    finished_at timestamptz,
    seconds double,
    window_start timestamptz,
    window_end timestamptz not null,
    model text not null,
    recipe_name text not null,
    recipe_hash text not null,
    recipe text not null,
    basis text not null,
    version_before integer not null,
    version_after integer,
    conversation_ids bigint[],
    digests text,
    outcome text,
    error text,
    warning text  -- what went wrong after the commit
);

create table store.calls (
    owner_id bigint not null,
    dream_id bigint,
    conversation_id bigint,  -- of a reply or a compaction
    number integer not null,
    created_at timestamptz not null,
    model text not null,
    request text not null,
    reply text not null,
    input_tokens bigint not null,
    output_tokens bigint not null,
    cost double,
    seconds double not null,
    error text not null
);

create table store.notes (
    id bigint not null,
    bot_id bigint not null,
    day date not null,
    created_at timestamptz not null,
    text text not null
);

create table store.proposals (
    id bigint not null,
    bot_id bigint not null,
    job text not null,
    action text not null,
    text text not null,
    old_text text not null,
    created_at timestamptz not null,
    status text not null,
    reason text not null,
    pending_at timestamptz,  -- since when a dream may read it
    decided_at timestamptz,
    dream_id bigint
);

-- What imports and exports remember between runs. The owner 0 is the workspace.
create table store.marks (
    owner_id bigint not null,
    kind text not null,
    key text not null,
    value text not null
);

-- Where a fork repeats a message that is stored in another conversation.
create table store.copies (
    owner_id bigint not null,
    conversation_id bigint not null,
    key text not null,
    position bigint not null
);

create table store.jobs (
    bot_id bigint not null,
    name text not null,
    path text not null,
    cron text not null,
    mode text not null,
    enabled boolean not null,
    changed_at timestamptz not null
);

create table store.runs (
    id bigint not null,
    owner_id bigint not null,
    job text not null,  -- empty for a dream
    slot timestamptz,  -- null for a dream on activity
    attempt integer not null,
    started_at timestamptz not null,
    status text not null,
    finished_at timestamptz,
    dream_id bigint,
    detail text not null
);

-- One row for each bot or room that an experiment replays.
create table store.experiments (
    id bigint not null,
    owner_id bigint not null,
    name text not null,
    created_at timestamptz not null,
    status text not null,
    error text,
    setup text not null
);

create table store.nights (
    experiment_id bigint not null,
    owner_id bigint not null,
    recipe text not null,
    cap integer not null,
    repeat integer not null,
    number integer not null,
    dreamt_at timestamptz not null,
    status text not null,
    error text,
    size integer not null,
    paid_calls integer not null,
    paid_cost double not null,
    conversation_ids bigint[] not null,
    outcome text not null,
    changes text not null,
    reading text not null,
    calls text not null
);

-- A researcher's word on whether an entry holds a probe.
create table store.rulings (
    owner_id bigint not null,
    probe text not null,
    entry text not null,
    holds boolean not null
);
