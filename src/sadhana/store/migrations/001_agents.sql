CREATE TABLE environments (
    digest TEXT PRIMARY KEY,
    variables TEXT NOT NULL
);

CREATE TABLE agents (
    id {id},
    name TEXT UNIQUE,
    kind TEXT NOT NULL,
    goal TEXT NOT NULL,
    realm TEXT NOT NULL,
    cwd TEXT NOT NULL,
    environment TEXT NOT NULL REFERENCES environments (digest),
    model TEXT NOT NULL,
    queue TEXT NOT NULL,
    parent_id BIGINT,
    interval_seconds DOUBLE PRECISION NOT NULL,
    max_turns BIGINT NOT NULL,
    options TEXT NOT NULL,
    config TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    health TEXT NOT NULL DEFAULT 'unknown',
    next_wake BIGINT,
    revision BIGINT NOT NULL DEFAULT 0,
    wakes BIGINT NOT NULL DEFAULT 0,
    epoch BIGINT NOT NULL DEFAULT 0,
    scratch TEXT NOT NULL DEFAULT '{}',
    progress TEXT NOT NULL DEFAULT '{}',
    recent TEXT NOT NULL DEFAULT '',
    iterations BIGINT NOT NULL DEFAULT 0,
    brain_calls BIGINT NOT NULL DEFAULT 0,
    tokens BIGINT NOT NULL DEFAULT 0,
    cost_usd DOUBLE PRECISION NOT NULL DEFAULT 0,
    last_sense TEXT NOT NULL DEFAULT '',
    last_action TEXT NOT NULL DEFAULT '',
    last_result TEXT NOT NULL DEFAULT '',
    cycle_started_at BIGINT NOT NULL DEFAULT 0,
    cycle_ended_at BIGINT NOT NULL DEFAULT 0,
    acted_at BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);

CREATE INDEX agents_due ON agents (next_wake) WHERE next_wake IS NOT NULL;

CREATE TABLE watches (
    agent_id BIGINT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    PRIMARY KEY (agent_id, path)
);

CREATE TABLE runs (
    id {id},
    agent_id BIGINT REFERENCES agents (id) ON DELETE CASCADE,
    title TEXT NOT NULL,
    cwd TEXT NOT NULL,
    task TEXT NOT NULL DEFAULT '{}',
    baseline TEXT NOT NULL DEFAULT '{}',
    owner TEXT NOT NULL DEFAULT '{}',
    outcome TEXT NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);

CREATE INDEX runs_of_agent ON runs (agent_id);

CREATE TABLE events (
    id {id},
    run_id BIGINT REFERENCES runs (id) ON DELETE CASCADE,
    agent_id BIGINT REFERENCES agents (id) ON DELETE CASCADE,
    type TEXT NOT NULL,
    data TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE INDEX events_of_run ON events (run_id, id) WHERE run_id IS NOT NULL;

CREATE INDEX events_of_agent ON events (agent_id, id) WHERE agent_id IS NOT NULL;

CREATE TABLE snapshots (
    id {id},
    run_id BIGINT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    state TEXT NOT NULL
);

CREATE INDEX snapshots_of_run ON snapshots (run_id);

CREATE TABLE approvals (
    id {id},
    agent_id BIGINT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    command TEXT NOT NULL,
    source TEXT NOT NULL,
    cwd TEXT NOT NULL,
    reason TEXT NOT NULL,
    writes TEXT NOT NULL,
    unconfined BIGINT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE INDEX approvals_of_agent ON approvals (agent_id);

CREATE TABLE allowed_rules (
    cwd TEXT NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (cwd, rule)
);

CREATE TABLE alerts (
    id {id},
    url TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    next_attempt BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE spending (
    day TEXT NOT NULL,
    agent_id BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, agent_id)
);
