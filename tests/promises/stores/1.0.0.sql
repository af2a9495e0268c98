BEGIN;
CREATE TABLE migrations (version INTEGER PRIMARY KEY);
CREATE TABLE environments (
    digest TEXT PRIMARY KEY,
    variables TEXT NOT NULL
);
CREATE TABLE agents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id BIGINT REFERENCES runs (id) ON DELETE CASCADE,
    agent_id BIGINT REFERENCES agents (id) ON DELETE CASCADE,
    type TEXT NOT NULL,
    data TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX events_of_run ON events (run_id, id) WHERE run_id IS NOT NULL;
CREATE INDEX events_of_agent ON events (agent_id, id) WHERE agent_id IS NOT NULL;
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id BIGINT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX snapshots_of_run ON snapshots (run_id);
CREATE TABLE approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL,
    predicate TEXT NOT NULL,
    object TEXT NOT NULL,
    valid_from BIGINT,
    valid_to BIGINT
);
CREATE INDEX facts_by_subject ON facts (lower(subject));
CREATE INDEX facts_by_object ON facts (lower(object));
CREATE VIRTUAL TABLE search_postings USING fts5(
    tokens, content = '', detail = none, columnsize = 0, tokenize = "ascii tokenchars '_'"
);
CREATE TABLE search_documents (id INTEGER PRIMARY KEY, scope INTEGER NOT NULL, terms TEXT NOT NULL);
CREATE TABLE search_scopes (
    id INTEGER PRIMARY KEY,
    realm TEXT NOT NULL UNIQUE,
    documents INTEGER NOT NULL DEFAULT 0,
    length INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE search_terms (
    term TEXT NOT NULL,
    scope INTEGER NOT NULL,
    documents INTEGER NOT NULL,
    PRIMARY KEY (term, scope)
) WITHOUT ROWID;
CREATE TABLE search_position (change INTEGER NOT NULL);
CREATE TABLE transcripts (
    name TEXT NOT NULL,
    stage TEXT NOT NULL,
    bookmark TEXT NOT NULL,
    PRIMARY KEY (name, stage)
);
CREATE TABLE dream_subjects (
    subject TEXT PRIMARY KEY,
    attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL,
    retry_at BIGINT NOT NULL
);
CREATE INDEX agents_dreams ON agents (id) WHERE kind = 'dream';
CREATE INDEX runs_by_time ON runs (updated_at);
CREATE INDEX runs_open ON runs (id) WHERE outcome = '';
CREATE TABLE evolutions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository TEXT NOT NULL,
    idea TEXT NOT NULL,
    folder TEXT NOT NULL,
    branches TEXT NOT NULL,
    owner TEXT NOT NULL,
    verdict TEXT NOT NULL,
    report TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX evolutions_by_idea ON evolutions (repository, idea);
CREATE TABLE workers (
    backend BIGINT NOT NULL,
    queue TEXT NOT NULL,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    PRIMARY KEY (backend, queue)
);
INSERT INTO migrations VALUES (1);
INSERT INTO migrations VALUES (2);
INSERT INTO migrations VALUES (3);
INSERT INTO migrations VALUES (4);
INSERT INTO migrations VALUES (5);
INSERT INTO migrations VALUES (6);
INSERT INTO environments VALUES ('ca795e0072d537dade96dec8ccb1daf9', '{"COLUMNS": "80", "HOME": "/HOME", "LANG": "C.UTF-8", "LINES": "24", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "OLLAMA_HOST": "http://127.0.0.1:43367", "OPENAI_BASE_URL": "http://127.0.0.1:43367/v1", "PATH": "/PYTHON/bin:/usr/bin:/bin:/usr/sbin:/sbin", "SADHANA_HOME": "/HOME/sadhana", "SADHANA_MODEL": "openai/scripted", "SADHANA_SEARXNG_URL": "http://127.0.0.1:9"}');
INSERT INTO agents VALUES (1, NULL, 'goal', 'unlock', 'project:my projé', '/WORK/my projé', 'ca795e0072d537dade96dec8ccb1daf9', 'openai/scripted', '', NULL, 300.0, 20, '{"until": "test ! -e ../stale.lock", "keep": "", "sense": "", "stable_for": 0, "cron": "", "timezone": "", "watch": [], "protect": [], "notify": ["json://127.0.0.1:9/x"], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null}', '{}', 'paused', 'paused by a person', 'failing', NULL, 1, 0, 1, '{"wakes": 0, "revision": 0, "goal": "unlock", "sensed": ["failing", "4355a46b19d348dc"], "incident": 1798231507640, "incidents": [1798231507640], "run": 2, "told": []}', '{}', 'x', 1, 1, 110, 0.0, '', '', 'blocked: waiting for approval 1', 1798231507623, 1798231507680, 1798231507679, 1798231507051, 1798231509568);
INSERT INTO agents VALUES (2, 'web', 'goal', 'keep it up', 'project:shop', '/WORK/my projé', 'ca795e0072d537dade96dec8ccb1daf9', 'none', '', NULL, 300.0, 9, '{"until": "", "keep": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "sense": "", "stable_for": 0, "cron": "0 0 1 1 *", "timezone": "", "watch": ["/WORK/my proj\u00e9/up"], "protect": [], "notify": [], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null}', '{}', 'paused', 'paused by a person', 'unknown', NULL, 1, 0, 0, '{}', '{}', '', 0, 0, 0, 0.0, '', '', '', 0, 0, 0, 1798231507357, 1798231509937);
INSERT INTO agents VALUES (3, NULL, 'shepherd', 'Shepherd true', 'project:my projé', '/WORK/my projé', 'ca795e0072d537dade96dec8ccb1daf9', 'none', '', NULL, 60.0, 20, '{"until": "", "keep": "", "sense": "", "stable_for": 0, "cron": "", "timezone": "", "watch": [], "protect": [], "notify": [], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null}', '{"system": "command", "command": ["true"], "attach": false, "job": "", "check": "", "max_restarts": 3, "stall_after": null, "umask": 18}', 'done', 'unverified: the pipeline succeeded, and no check was given', 'ok', NULL, 0, 0, 1, '{"wakes": 0, "revision": 0, "told": [], "ledger": {"watch": {"number": 1, "since": 1798231510.767, "state": "succeeded", "due": null, "mended": false, "paused": false, "replaying": null, "foreseen": {}, "outages": 0, "retry_at": 0, "seen": null, "pulse": null, "cluster_cpu": ""}, "total": 0, "limits": [], "fixed": [], "trials": [], "retried": [], "replayed": [], "cancelled": [], "path": ""}, "sensed": ["ok", "1 succeeded"]}', '{"done": null, "total": null, "attempt": 1, "restarts": 0, "fixed": [], "summary": "attempt 1: succeeded", "logs": "/HOME/sadhana/pipelines/my proj\u00e9-608f3bc6d377/agent-3-1798231510388"}', '+', 1, 0, 0, 0.0, 'attempt 1: succeeded', '', '', 1798231510437, 1798231510792, 0, 1798231510388, 1798231510792);
INSERT INTO agents VALUES (4, NULL, 'dream', 'Le café ferme à 18 h: the staging port is 5433', 'project:my projé', '/', 'ca795e0072d537dade96dec8ccb1daf9', 'openai/scripted', '', NULL, 60.0, 12, '{"until": "", "keep": "", "sense": "", "stable_for": 0, "cron": "", "timezone": "", "watch": [], "protect": [], "notify": [], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null}', '{"memory_id": 4, "automatic": false}', 'failed', 'no network: SearXNG at 127.0.0.1:9 cannot be reached ([Errno 111] Connection refused)', 'unknown', NULL, 0, 0, 1, '{"wakes": 0, "revision": 0, "known": [], "queries": ["Le caf\u00e9 ferme \u00e0 18 h: the staging port is 5433"], "tried": [], "told": []}', '{}', '', 1, 0, 0, 0.0, '', '', '', 1798231511912, 1798231512200, 0, 1798231511890, 1798231512200);
INSERT INTO watches VALUES (2, '/WORK/my projé/up');
INSERT INTO runs VALUES (1, NULL, 'bring the service up', '/WORK/my projé', '{"until": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "check": "", "model": "openai/scripted", "realm": "project:shop", "max_steps": 0, "max_errors": 0, "timeout": 0, "protect": [], "allow": [], "allow_write": [], "tools": []}', '{"globs": [], "protected": {}, "snapshot": ""}', '{}', 'verified', 1798231503311, 1798231503447);
INSERT INTO runs VALUES (2, 1, 'unlock', '/WORK/my projé', '{}', '{"globs": [], "protected": {}}', '{}', 'blocked', 1798231507641, 1798231507678);
INSERT INTO runs VALUES (3, NULL, 'Candidate 1: add done.txt', '/tmp/sadhana-evolve-40234cdd/work-01', '{}', '{"globs": [], "protected": {}, "snapshot": ""}', '{"host": "host", "boot_id": "397214a0-06b7-4768-829c-d9d4800d8e0a", "pid": 3782, "started": 603261}', 'verified', 1798231513494, 1798231513541);
INSERT INTO events VALUES (1, 1, NULL, 'prompt', '{"type": "prompt", "text": "bring the service up", "steering": false, "images": []}', 1798231503313);
INSERT INTO events VALUES (2, 1, NULL, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "2026-12-25T20:45:03+00:00 pid 3563: the service is down\n", "command": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "duration_ms": 12}', 1798231503326);
INSERT INTO events VALUES (3, 1, NULL, 'brief', '{"type": "brief", "text": "Files: none\n\nThe task is done when this exits 0: `test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }`", "rewound": false}', 1798231503375);
INSERT INTO events VALUES (4, 1, NULL, 'reply', '{"type": "reply", "text": "", "reasoning": "", "calls": [{"id": "call_1", "name": "run_bash", "arguments": {"command": "ls nothing", "reason": "look"}}], "unreadable": "", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.0, "duration_ms": 4}', 1798231503381);
INSERT INTO events VALUES (5, 1, NULL, 'command', '{"type": "command", "command": "ls nothing", "reason": "look", "call_id": "call_1", "source": "model", "step": "49087b5c9259"}', 1798231503387);
INSERT INTO events VALUES (6, 1, NULL, 'output', '{"type": "output", "exit_code": 2, "text": "ls: cannot access ''nothing'': No such file or directory\n", "call_id": "call_1", "timed_out": false, "duration_ms": 13}', 1798231503401);
INSERT INTO events VALUES (7, 1, NULL, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "2026-12-25T20:45:03+00:00 pid 3573: the service is down\n", "command": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "duration_ms": 10}', 1798231503412);
INSERT INTO events VALUES (8, 1, NULL, 'reply', '{"type": "reply", "text": "", "reasoning": "", "calls": [{"id": "call_2", "name": "run_bash", "arguments": {"command": "touch up"}}], "unreadable": "", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.0, "duration_ms": 2}', 1798231503416);
INSERT INTO events VALUES (9, 1, NULL, 'command', '{"type": "command", "command": "touch up", "reason": "", "call_id": "call_2", "source": "model", "step": "17e27be88484"}', 1798231503419);
INSERT INTO events VALUES (10, 1, NULL, 'output', '{"type": "output", "exit_code": 0, "text": "", "call_id": "call_2", "timed_out": false, "duration_ms": 14}', 1798231503434);
INSERT INTO events VALUES (11, 1, NULL, 'check', '{"type": "check", "passed": true, "exit_code": 0, "text": "", "command": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "duration_ms": 9}', 1798231503444);
INSERT INTO events VALUES (12, 1, NULL, 'learn', '{"type": "learn", "text": "Lesson 3: touch up", "lesson_id": 3}', 1798231503453);
INSERT INTO events VALUES (13, 1, NULL, 'result', '{"type": "result", "id": 1, "outcome": "verified", "reason": "the check passes", "answer": "", "steps": 2, "model_calls": 2, "tokens": 220, "cost_usd": 0.0, "changed_files": ["up"], "interrupted": false, "duration_ms": 141}', 1798231503456);
INSERT INTO events VALUES (14, NULL, 1, 'sense', '{"type": "sense", "text": "", "exit_code": 1, "health": "failing", "command": "test ! -e ../stale.lock", "duration_ms": 8}', 1798231507639);
INSERT INTO events VALUES (15, NULL, 1, 'notice', '{"type": "notice", "text": "Agent 1 is failing.", "level": "warning"}', 1798231507640);
INSERT INTO events VALUES (16, 2, 1, 'prompt', '{"type": "prompt", "text": "unlock", "steering": false, "images": []}', 1798231507644);
INSERT INTO events VALUES (17, 2, 1, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "", "command": "test ! -e ../stale.lock", "duration_ms": 7}', 1798231507652);
INSERT INTO events VALUES (18, 2, 1, 'brief', '{"type": "brief", "text": "Notes on this project:\n## Recent tasks\n- [verified] bring the service up Changed: up.\n\nFiles: talk.jsonl\n\nThe task is done when this exits 0: `test ! -e ../stale.lock`", "rewound": false}', 1798231507667);
INSERT INTO events VALUES (19, 2, 1, 'reply', '{"type": "reply", "text": "", "reasoning": "", "calls": [{"id": "call_3", "name": "run_bash", "arguments": {"command": "rm ../stale.lock"}}], "unreadable": "", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.0, "duration_ms": 3}', 1798231507672);
INSERT INTO events VALUES (20, NULL, 1, 'notice', '{"type": "notice", "text": "Agent 1 needs approval 1.", "level": "warning"}', 1798231507677);
INSERT INTO events VALUES (21, 2, 1, 'refusal', '{"type": "refusal", "command": "rm ../stale.lock", "reason": "Not run yet: waiting for approval 1.", "call_id": "call_3"}', 1798231507678);
INSERT INTO events VALUES (22, 2, 1, 'result', '{"type": "result", "id": 2, "outcome": "blocked", "reason": "waiting for approval 1", "answer": "", "steps": 0, "model_calls": 1, "tokens": 110, "cost_usd": 0.0, "changed_files": [], "interrupted": false, "duration_ms": 36}', 1798231507679);
INSERT INTO events VALUES (23, NULL, 2, 'notice', '{"type": "notice", "text": "Set max_turns to 9", "level": "info"}', 1798231509157);
INSERT INTO events VALUES (24, NULL, 1, 'notice', '{"type": "notice", "text": "Paused: paused by a person.", "level": "info"}', 1798231509569);
INSERT INTO events VALUES (25, NULL, 1, 'notice', '{"type": "notice", "text": "Approval 1: approved.", "level": "info"}', 1798231509751);
INSERT INTO events VALUES (26, NULL, 2, 'notice', '{"type": "notice", "text": "Paused: paused by a person.", "level": "info"}', 1798231509937);
INSERT INTO events VALUES (27, NULL, 3, 'sense', '{"type": "sense", "text": "attempt 1: succeeded", "exit_code": 0, "health": "ok", "command": "", "duration_ms": 0}', 1798231510768);
INSERT INTO events VALUES (28, NULL, 3, 'notice', '{"type": "notice", "text": "Agent 3 is done: unverified: the pipeline succeeded, and no check was given.", "level": "info"}', 1798231510772);
INSERT INTO events VALUES (29, NULL, 4, 'notice', '{"type": "notice", "text": "Agent 4 is failed: no network: SearXNG at 127.0.0.1:9 cannot be reached ([Errno 111] Connection refused).", "level": "info"}', 1798231512198);
INSERT INTO events VALUES (30, 3, NULL, 'prompt', '{"type": "prompt", "text": "add done.txt", "steering": false, "images": []}', 1798231513496);
INSERT INTO events VALUES (31, 3, NULL, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "", "command": "test -f done.txt", "duration_ms": 7}', 1798231513504);
INSERT INTO events VALUES (32, 3, NULL, 'brief', '{"type": "brief", "text": "Files: none\n\nThe task is done when this exits 0: `test -f done.txt`\n\nObserved now:\nThis is a fresh checkout. Edit its files and keep the change small. Do not commit: that is done for you.", "rewound": false}', 1798231513506);
INSERT INTO events VALUES (33, 3, NULL, 'reply', '{"type": "reply", "text": "", "reasoning": "", "calls": [{"id": "call_4", "name": "run_bash", "arguments": {"command": "touch done.txt"}}], "unreadable": "", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.0, "duration_ms": 3}', 1798231513510);
INSERT INTO events VALUES (34, 3, NULL, 'command', '{"type": "command", "command": "touch done.txt", "reason": "", "call_id": "call_4", "source": "model", "step": "702060c7de94"}', 1798231513517);
INSERT INTO events VALUES (35, 3, NULL, 'output', '{"type": "output", "exit_code": 0, "text": "", "call_id": "call_4", "timed_out": false, "duration_ms": 12}', 1798231513530);
INSERT INTO events VALUES (36, 3, NULL, 'check', '{"type": "check", "passed": true, "exit_code": 0, "text": "", "command": "test -f done.txt", "duration_ms": 8}', 1798231513538);
INSERT INTO events VALUES (37, 3, NULL, 'result', '{"type": "result", "id": 3, "outcome": "verified", "reason": "the check passes", "answer": "", "steps": 1, "model_calls": 1, "tokens": 110, "cost_usd": 0.0, "changed_files": ["done.txt"], "interrupted": false, "duration_ms": 46}', 1798231513545);
INSERT INTO snapshots VALUES (1, 1, '1-40b79955', 'undone');
INSERT INTO snapshots VALUES (2, 3, '3-191b6e95', 'changed');
INSERT INTO approvals VALUES (1, 1, 'rm ../stale.lock', 'model', '/WORK/my projé', 'It deletes /WORK/stale.lock, outside the working directory.', '["/WORK/stale.lock"]', 0, 'approved', 1798231507677);
INSERT INTO alerts VALUES (1, 'json://127.0.0.1:9/x', 'failure', 'Agent 1 is failing', 'unlock
in /WORK/my projé

`test ! -e ../stale.lock` exited 1.', 2, 1798231515420, 1798231507641);
INSERT INTO alerts VALUES (2, 'json://127.0.0.1:9/x', 'warning', 'Agent 1 needs approval 1', 'unlock
in /WORK/my projé

rm ../stale.lock

It deletes /WORK/stale.lock, outside the working directory. It could also write to /WORK.
Run `sadhana approve 1` or `sadhana deny 1`.', 0, 1798231507677, 1798231507677);
INSERT INTO spending VALUES ('2026-12-25', 1, 110, 0.0);
INSERT INTO memories VALUES (1, 1, 'decc74238235eeb65f6e3894', '[failure] `ls nothing` failed: ls: cannot access ''nothing'': No such file or directory
Goal: bring the service up', 'project:shop', 'failure', 2, 0.8, '["failure"]', 'bring the service up', 'ls nothing', 1, 1798231503448, 1798231503448, NULL);
INSERT INTO memories VALUES (2, 2, 'a16eb13eaa1f96e84b237c31', '[success] bring the service up
Reached by: touch up', 'project:shop', 'success', 0, 0.7, '["success"]', 'bring the service up', '', 1, 1798231503448, 1798231503448, NULL);
INSERT INTO memories VALUES (3, 3, 'fdd6fcc217d76d4e61dcd154', '[lesson] `test -f up || { echo "$(date -Is) pid $$: the service is down"; exit 1; }` failed with: 2026-12-25T20:45:03+00:00 pid 3563: the service is down
It was mended by: touch up', 'project:shop', 'lesson', 0, 0.8, '["lesson"]', '', '', 1, 1798231503448, 1798231503448, NULL);
INSERT INTO memories VALUES (4, 4, '219a895ab548364b35bedb99', 'Le café ferme à 18 h: the staging port is 5433', 'project:my projé', 'note', 2, 0.8, '["gap", "unresolved"]', '', '', 1, 1798231504639, 1798231504639, NULL);
INSERT INTO memories VALUES (5, 5, '8c505b399e991a221f82bd19', '[evolve] accepted: add done.txt
Why: candidate 1 passes the gate
Branch: sadhana-evolve/add-done-txt-40234cdd-1', 'project:my projé', 'verdict', 0, 0.8, '["evolve", "accepted"]', 'evolve:1', '', 1, 1798231513611, 1798231513611, NULL);
INSERT INTO memory_tags VALUES ('failure', 1);
INSERT INTO memory_tags VALUES ('success', 2);
INSERT INTO memory_tags VALUES ('lesson', 3);
INSERT INTO memory_tags VALUES ('gap', 4);
INSERT INTO memory_tags VALUES ('unresolved', 4);
INSERT INTO memory_tags VALUES ('evolve', 5);
INSERT INTO memory_tags VALUES ('accepted', 5);
INSERT INTO lessons VALUES (3, 'f05770aa311a20ce', 'test -f up || { echo "$(date -Is) pid $$: the service is down"; exit 1; }', '2026-12-25T20:45:03+00:00 pid 3563: the service is down', '["touch up"]', 0, 0, 0, '[]');
INSERT INTO facts VALUES (1, 'shop', 'runs_on', 'postgres', 1717200000000, NULL);
INSERT INTO search_documents VALUES (1, 1, 'failur ls noth fail ls access noth fil directori goal bring servic failur');
INSERT INTO search_documents VALUES (2, 2, 'success bring servic reach touch success');
INSERT INTO search_documents VALUES (3, 2, 'lesson test f echo dat pid servic down exit 1 fail pid 3563 servic down mend touch lesson');
INSERT INTO search_documents VALUES (4, 1, 'le caf ferm 18 h stag port 5433 gap unresolv');
INSERT INTO search_documents VALUES (5, 3, 'evolv accept add don txt candidat 1 pass gat branch sadhana evolv add don txt 40234cdd 1 evolv accept');
INSERT INTO search_scopes VALUES (1, '', 2, 23);
INSERT INTO search_scopes VALUES (2, 'project:shop', 2, 24);
INSERT INTO search_scopes VALUES (3, 'project:my projé', 1, 19);
INSERT INTO search_terms VALUES ('1', 2, 1);
INSERT INTO search_terms VALUES ('1', 3, 1);
INSERT INTO search_terms VALUES ('18', 1, 1);
INSERT INTO search_terms VALUES ('3563', 2, 1);
INSERT INTO search_terms VALUES ('40234cdd', 3, 1);
INSERT INTO search_terms VALUES ('5433', 1, 1);
INSERT INTO search_terms VALUES ('accept', 3, 1);
INSERT INTO search_terms VALUES ('access', 1, 1);
INSERT INTO search_terms VALUES ('add', 3, 1);
INSERT INTO search_terms VALUES ('branch', 3, 1);
INSERT INTO search_terms VALUES ('bring', 1, 1);
INSERT INTO search_terms VALUES ('bring', 2, 1);
INSERT INTO search_terms VALUES ('caf', 1, 1);
INSERT INTO search_terms VALUES ('candidat', 3, 1);
INSERT INTO search_terms VALUES ('dat', 2, 1);
INSERT INTO search_terms VALUES ('directori', 1, 1);
INSERT INTO search_terms VALUES ('don', 3, 1);
INSERT INTO search_terms VALUES ('down', 2, 1);
INSERT INTO search_terms VALUES ('echo', 2, 1);
INSERT INTO search_terms VALUES ('evolv', 3, 1);
INSERT INTO search_terms VALUES ('exit', 2, 1);
INSERT INTO search_terms VALUES ('f', 2, 1);
INSERT INTO search_terms VALUES ('fail', 1, 1);
INSERT INTO search_terms VALUES ('fail', 2, 1);
INSERT INTO search_terms VALUES ('failur', 1, 1);
INSERT INTO search_terms VALUES ('ferm', 1, 1);
INSERT INTO search_terms VALUES ('fil', 1, 1);
INSERT INTO search_terms VALUES ('gap', 1, 1);
INSERT INTO search_terms VALUES ('gat', 3, 1);
INSERT INTO search_terms VALUES ('goal', 1, 1);
INSERT INTO search_terms VALUES ('h', 1, 1);
INSERT INTO search_terms VALUES ('le', 1, 1);
INSERT INTO search_terms VALUES ('lesson', 2, 1);
INSERT INTO search_terms VALUES ('ls', 1, 1);
INSERT INTO search_terms VALUES ('mend', 2, 1);
INSERT INTO search_terms VALUES ('noth', 1, 1);
INSERT INTO search_terms VALUES ('pass', 3, 1);
INSERT INTO search_terms VALUES ('pid', 2, 1);
INSERT INTO search_terms VALUES ('port', 1, 1);
INSERT INTO search_terms VALUES ('reach', 2, 1);
INSERT INTO search_terms VALUES ('sadhana', 3, 1);
INSERT INTO search_terms VALUES ('servic', 1, 1);
INSERT INTO search_terms VALUES ('servic', 2, 2);
INSERT INTO search_terms VALUES ('stag', 1, 1);
INSERT INTO search_terms VALUES ('success', 2, 1);
INSERT INTO search_terms VALUES ('test', 2, 1);
INSERT INTO search_terms VALUES ('touch', 2, 2);
INSERT INTO search_terms VALUES ('txt', 3, 1);
INSERT INTO search_terms VALUES ('unresolv', 1, 1);
INSERT INTO search_position VALUES (5);
INSERT INTO transcripts VALUES ('/WORK/my projé/talk.jsonl', 'rules', '{"offset": 37, "lines": 1, "directory": "", "state": {"calls": [], "open": [], "answered": false}, "head": "db5a758875c223e8"}');
INSERT INTO dream_subjects VALUES ('memory:4', 1, 1798231511875, 1798253111875);
INSERT INTO evolutions VALUES (1, '/WORK/my projé/.git', 'd626a03cb16d054e0158c104', '/tmp/sadhana-evolve-40234cdd', 'sadhana-evolve/add-done-txt-40234cdd-', '{}', 'accepted', '{"proposal": "add done.txt", "memory_id": null, "base": "975a85254abc203450ffa206a1b81729a0e9d3a8", "model": "openai/scripted", "gates": ["test -f done.txt"], "metric": null, "direction": null, "protect": [], "reason": "candidate 1 passes the gate", "branch": "sadhana-evolve/add-done-txt-40234cdd-1", "winner": 1, "baseline": {"gates": [{"command": "test -f done.txt", "passed": false, "exit_code": 1, "text": ""}], "measurements": [], "median": null}, "candidates": [{"number": 1, "passed": true, "fault": "", "commit": "070a2db6e37f7afba5e4c5310b135259d310c917", "files": ["done.txt"], "lines": 0, "diff": "diff --git a/done.txt b/done.txt\nnew file mode 100644\nindex 0000000..e69de29", "gates": [{"command": "test -f done.txt", "passed": true, "exit_code": 0, "text": ""}], "measurements": [], "median": null, "chance": null, "task_id": 3, "model_calls": 1, "tokens": 110, "cost_usd": 0.0}], "model_calls": 1, "tokens": 110, "cost_usd": 0.0}', 1798231513404);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('runs', 3);
INSERT INTO sqlite_sequence VALUES ('events', 37);
INSERT INTO sqlite_sequence VALUES ('snapshots', 2);
INSERT INTO sqlite_sequence VALUES ('memories', 5);
INSERT INTO sqlite_sequence VALUES ('facts', 1);
INSERT INTO sqlite_sequence VALUES ('agents', 4);
INSERT INTO sqlite_sequence VALUES ('alerts', 2);
INSERT INTO sqlite_sequence VALUES ('approvals', 1);
INSERT INTO sqlite_sequence VALUES ('evolutions', 1);
DELETE FROM search_postings_data;
INSERT INTO search_postings_data VALUES (1, X'0533');
INSERT INTO search_postings_data VALUES (10, X'000000000105050005010101020101030101040101050101');
INSERT INTO search_postings_data VALUES (137438953473, X'0000006209306163636573735F310101076272696E675F3101010B6469726563746F72695F310101066661696C5F3101050475725F31010204696C5F31010106676F616C5F310101046C735F310101066E6F74685F310101087365727669635F3101040B0A0E090707090709');
INSERT INTO search_postings_data VALUES (274877906945, X'0000003808306272696E675F3202010772656163685F320201087365727669635F320202087563636573735F32020107746F7563685F3202040A0A0B0B');
INSERT INTO search_postings_data VALUES (412316860417, X'0000007B0430315F32030106333536335F320301056461745F320302056F776E5F320301066563686F5F320302057869745F32030103665F3203020561696C5F320301086C6573736F6E5F320301066D656E645F320301057069645F320301087365727669635F32030106746573745F320302066F7563685F32030406090808090806080B09080B09');
INSERT INTO search_postings_data VALUES (549755813889, X'00000059053031385F31040106353433335F310401056361665F310401066665726D5F310401056761705F31040103685F310401046C655F31040106706F72745F31040106737461675F3104010A756E7265736F6C765F310404070908090806070909');
INSERT INTO search_postings_data VALUES (687194767361, X'000000780430315F3305010A34303233346364645F330501086163636570745F3305020464645F330501086272616E63685F3305010A63616E64696461745F33050105646F6E5F3305010765766F6C765F330501056761745F33050106706173735F3305010973616468616E615F330501057478745F330504060D0B070B0D080A08090C');
DELETE FROM search_postings_idx;
INSERT INTO search_postings_idx VALUES (1, X'', 2);
INSERT INTO search_postings_idx VALUES (2, X'', 2);
INSERT INTO search_postings_idx VALUES (3, X'', 2);
INSERT INTO search_postings_idx VALUES (4, X'', 2);
INSERT INTO search_postings_idx VALUES (5, X'', 2);
DELETE FROM search_postings_config;
INSERT INTO search_postings_config VALUES ('version', 4);
COMMIT;
