-- A bot's or a room's own probes. `sources` repeats the probe's message ids, for deletion.
create table store.probes (
    owner_id bigint not null,
    position integer not null,
    sources bigint[] not null,
    probe text not null
);

-- The last comparison or judged scoring of an experiment: one row for each of its histories.
create table store.scorings (
    experiment_id bigint not null,
    owner_id bigint not null,
    created_at timestamptz not null,
    method text not null,
    verdict text not null,
    scores text not null,
    judgement text not null using compression zstd
);
