-- Each write gives a row the next `change`. A forgotten memory stays as an empty row without a `digest`,
-- so that an index which follows `change` hears of it.
CREATE TABLE memories (
    id {id},
    change BIGINT NOT NULL UNIQUE,
    digest TEXT UNIQUE,
    text TEXT NOT NULL,
    realm TEXT NOT NULL,
    kind TEXT NOT NULL,
    visibility INTEGER NOT NULL,
    confidence DOUBLE PRECISION NOT NULL,
    tags TEXT NOT NULL,
    source TEXT NOT NULL,
    command TEXT NOT NULL,
    times BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    reinforced_at BIGINT NOT NULL,
    retired_at BIGINT
);

CREATE INDEX memories_open_failures ON memories (realm) WHERE command <> '' AND retired_at IS NULL;

CREATE TABLE memory_tags (
    tag TEXT NOT NULL,
    memory_id BIGINT NOT NULL REFERENCES memories (id),
    PRIMARY KEY (tag, memory_id)
);

-- A lesson has the id of the memory that tells of it.
CREATE TABLE lessons (
    id BIGINT PRIMARY KEY REFERENCES memories (id),
    fingerprint TEXT NOT NULL,
    check_command TEXT NOT NULL,
    symptom TEXT NOT NULL,
    commands TEXT NOT NULL,
    wins BIGINT NOT NULL,
    losses BIGINT NOT NULL,
    losses_in_a_row BIGINT NOT NULL,
    won_at TEXT NOT NULL
);

CREATE INDEX lessons_by_fingerprint ON lessons (fingerprint);

CREATE TABLE facts (
    id {id},
    subject TEXT NOT NULL,
    predicate TEXT NOT NULL,
    object TEXT NOT NULL,
    valid_from BIGINT,
    valid_to BIGINT
);

CREATE INDEX facts_by_subject ON facts (lower(subject));

CREATE INDEX facts_by_object ON facts (lower(object));
