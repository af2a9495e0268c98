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
, resume_at BIGINT, asked_at BIGINT, waits_for BIGINT, file TEXT NOT NULL DEFAULT '', check_ms BIGINT, alarms BIGINT NOT NULL DEFAULT 0, alarm_wake BIGINT NOT NULL DEFAULT 0, cause TEXT NOT NULL DEFAULT '');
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
, lasting TEXT NOT NULL DEFAULT '{}', answer TEXT NOT NULL DEFAULT '', answered_by TEXT NOT NULL DEFAULT '', answered_at BIGINT);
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
, project TEXT NOT NULL DEFAULT '', cue TEXT NOT NULL DEFAULT '', cues TEXT NOT NULL DEFAULT '', details TEXT NOT NULL DEFAULT '{}');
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
CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id BIGINT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    opened_at BIGINT NOT NULL,
    closed_at BIGINT,
    mended_by TEXT,
    story TEXT NOT NULL
);
CREATE INDEX incidents_of_agent ON incidents (agent_id, id);
CREATE INDEX lessons_by_cue ON lessons (cue, project, id, cues);
CREATE TABLE lesson_uses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lesson_id BIGINT NOT NULL REFERENCES lessons (id),
    run_id BIGINT NOT NULL,
    snapshot TEXT NOT NULL,
    outcome TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX lesson_uses_by_lesson ON lesson_uses (lesson_id);
CREATE INDEX lesson_uses_by_run ON lesson_uses (run_id);
CREATE TABLE protections (
    run_id BIGINT PRIMARY KEY,
    agent_id BIGINT,
    folder TEXT NOT NULL,
    owner TEXT NOT NULL,
    record TEXT NOT NULL,
    acted BIGINT NOT NULL
);
CREATE TABLE violations (
    path TEXT NOT NULL,
    part TEXT NOT NULL,
    mark TEXT NOT NULL,
    folder TEXT NOT NULL,
    checks TEXT NOT NULL,
    run_id BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (path, part)
);
CREATE INDEX memories_failures ON memories (realm, id) WHERE command <> '';
CREATE TABLE search_stale (id INTEGER PRIMARY KEY);
CREATE INDEX agents_waiting ON agents (waits_for) WHERE waits_for IS NOT NULL;
CREATE TABLE agents_files (
    path TEXT PRIMARY KEY,
    last_event BIGINT NOT NULL
);
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id BIGINT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    source TEXT NOT NULL,
    text TEXT NOT NULL,
    times BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL
);
CREATE INDEX alarms_of_agent ON alarms (agent_id, id);
CREATE TABLE health_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id BIGINT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    since BIGINT NOT NULL,
    health TEXT NOT NULL
);
CREATE INDEX health_changes_of_agent ON health_changes (agent_id, since);
CREATE TABLE tallies (
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (name, subject, detail)
);
CREATE INDEX incidents_open ON incidents (agent_id) WHERE closed_at IS NULL;
CREATE INDEX approvals_waiting ON approvals (id) WHERE state = 'pending';
INSERT INTO migrations VALUES (1);
INSERT INTO migrations VALUES (2);
INSERT INTO migrations VALUES (3);
INSERT INTO migrations VALUES (4);
INSERT INTO migrations VALUES (5);
INSERT INTO migrations VALUES (6);
INSERT INTO migrations VALUES (7);
INSERT INTO migrations VALUES (8);
INSERT INTO migrations VALUES (9);
INSERT INTO migrations VALUES (10);
INSERT INTO migrations VALUES (11);
INSERT INTO migrations VALUES (12);
INSERT INTO migrations VALUES (13);
INSERT INTO migrations VALUES (14);
INSERT INTO environments VALUES ('6c2a7df17276c82243ff0eacbe91b267', '{"COLUMNS": "80", "HOME": "/HOME", "LANG": "C.UTF-8", "LINES": "24", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "OLLAMA_HOST": "http://127.0.0.1:35755", "OPENAI_BASE_URL": "http://127.0.0.1:35755/v1", "PATH": "/PYTHON/bin:/usr/bin:/bin:/usr/sbin:/sbin", "SADHANA_HOME": "/HOME/sadhana", "SADHANA_MODEL": "openai/scripted", "SADHANA_SEARXNG_URL": "http://127.0.0.1:9"}');
INSERT INTO agents VALUES (1, NULL, 'goal', 'unlock', 'project:my projé', '/WORK/my projé', '6c2a7df17276c82243ff0eacbe91b267', 'openai/scripted', '', NULL, 300.0, 20, '{"until": "test ! -e ../stale.lock", "keep": "", "sense": "", "stable_for": 0, "cron": "", "timezone": "", "watch": [], "protect": [], "notify": ["json://127.0.0.1:9/x"], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null, "protect_check": true, "lessons": "auto", "remedies": "auto", "restart": "", "escalate": [], "fail_after": 1, "settle": null, "on_timeout": "unknown", "depends_on": [], "nagios": false, "maintenance": [], "ping": ""}', '{}', 'paused', 'paused by a person', 'failing', NULL, 1, 0, 1, '{"sensed": ["failing", "4355a46b19d348dc"], "run": 2, "incident": 1798696651648, "incident_id": 1, "incidents": [1798696651648], "goal": "unlock", "checks": 297483169, "failed_cycles": 1, "failure": "4355a46b19d348dc", "given_up": {"failure": "4355a46b19d348dc", "causes": []}, "spared_until": 1798700251651, "restart_digest": ""}', '{}', 'x', 1, 1, 110, 0.0, '', '', 'blocked: waiting for approval 1', 1798696650541, 1798696651770, 1798696651768, 1798696649512, 1798696654340, NULL, NULL, NULL, '', 5, 0, 0, '');
INSERT INTO agents VALUES (2, 'web', 'goal', 'keep it up', 'project:shop', '/WORK/my projé', '6c2a7df17276c82243ff0eacbe91b267', 'none', '', NULL, 300.0, 9, '{"until": "", "keep": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "sense": "", "stable_for": 0, "cron": "0 0 1 1 *", "timezone": "", "watch": ["/WORK/my proj\u00e9/up"], "protect": [], "notify": [], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null, "protect_check": true, "lessons": "auto", "remedies": "auto", "restart": "", "escalate": [], "fail_after": 1, "settle": null, "on_timeout": "unknown", "depends_on": [], "nagios": false, "maintenance": [], "ping": ""}', '{}', 'paused', 'paused by a person', 'unknown', NULL, 1, 0, 0, '{}', '{}', '', 0, 0, 0, 0.0, '', '', '', 0, 0, 0, 1798696650082, 1798696654894, NULL, NULL, NULL, '', NULL, 0, 0, '');
INSERT INTO agents VALUES (3, NULL, 'shepherd', 'Shepherd true', 'project:my projé', '/WORK/my projé', '6c2a7df17276c82243ff0eacbe91b267', 'none', '', NULL, 60.0, 20, '{"until": "", "keep": "", "sense": "", "stable_for": 0, "cron": "", "timezone": "", "watch": [], "protect": [], "notify": [], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null, "protect_check": true, "lessons": "auto", "remedies": "auto", "restart": "", "escalate": [], "fail_after": 1, "settle": null, "on_timeout": "unknown", "depends_on": [], "nagios": false, "maintenance": [], "ping": ""}', '{"system": "command", "command": ["true"], "attach": false, "job": "", "check": "", "max_restarts": 3, "stall_after": null, "umask": 18, "resubmit_while": "", "end_stalled": false}', 'done', 'unverified: the pipeline succeeded, and no check was given', 'ok', NULL, 0, 1, 1, '{"sensed": ["ok", "1 succeeded"], "ledger": {"watch": {"number": 1, "since": 1798696656.203, "state": "succeeded", "due": null, "mended": false, "paused": false, "replaying": null, "replay_commands": [], "replay_question": "", "foreseen": {}, "outages": 0, "retry_at": 0, "seen": null, "pulse": null, "cluster_cpu": "", "repaired": false, "ending_since": 0}, "total": 0, "limits": [], "fixed": [], "trials": [], "retried": [], "replayed": [], "cancelled": [], "path": "", "most_done": 0, "counted_from": 1, "worked": [], "asked": [], "resubmitted": 0, "keeps_going": false, "usage": [], "profiles": []}}', '{"done": null, "total": null, "attempt": 1, "restarts": 0, "fixed": [], "summary": "attempt 1: succeeded", "logs": "/HOME/sadhana/pipelines/my proj\u00e9-fcbe05712d50/agent-3-1798696655707", "failures": [], "warnings": [], "profiles": []}', '+', 1, 0, 0, 0.0, 'attempt 1: succeeded', '', '', 1798696655738, 1798696656214, 0, 1798696655707, 1798696656214, NULL, NULL, NULL, '', NULL, 0, 0, '');
INSERT INTO agents VALUES (4, NULL, 'dream', 'Le café ferme à 18 h: the staging port is 5433', 'project:my projé', '/', '6c2a7df17276c82243ff0eacbe91b267', 'openai/scripted', '', NULL, 60.0, 12, '{"until": "", "keep": "", "sense": "", "stable_for": 0, "cron": "", "timezone": "", "watch": [], "protect": [], "notify": [], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null, "protect_check": true, "lessons": "auto", "remedies": "auto", "restart": "", "escalate": [], "fail_after": 1, "settle": null, "on_timeout": "unknown", "depends_on": [], "nagios": false, "maintenance": [], "ping": ""}', '{"memory_id": 4, "automatic": false}', 'failed', 'no network: SearXNG at 127.0.0.1:9 cannot be reached ([Errno 111] Connection refused)', 'unknown', NULL, 0, 0, 1, '{"queries": ["Le caf\u00e9 ferme \u00e0 18 h: the staging port is 5433"]}', '{}', '', 1, 0, 0, 0.0, '', '', '', 1798696657470, 1798696657678, 0, 1798696657218, 1798696657679, NULL, NULL, NULL, '', NULL, 0, 0, '');
INSERT INTO agents VALUES (5, 'spool', 'goal', 'keep the spool clean', 'project:my projé', '/WORK/my projé', '6c2a7df17276c82243ff0eacbe91b267', 'none', '', NULL, 300.0, 20, '{"until": "", "keep": "! find spool -name ''*.bad'' | sed ''s/^/cannot parse /'' | grep .", "sense": "", "stable_for": 0, "cron": "", "timezone": "", "watch": [], "protect": [], "notify": [], "allow": [], "allow_write": [], "tools": [], "observe_only": false, "timeout": null, "max_tokens_per_day": null, "max_usd_per_day": null, "protect_check": true, "lessons": "auto", "remedies": "auto", "restart": "", "escalate": [], "fail_after": 1, "settle": null, "on_timeout": "unknown", "depends_on": [], "nagios": false, "maintenance": [], "ping": ""}', '{}', 'done', 'stopped by `sadhana down`', 'ok', NULL, 1, 1, 2, '{"wakes": 1, "sensed": ["ok", ""], "incidents": [1798696665677], "goal": "keep the spool clean", "checks": 3750755167, "unproven": {"run": 4, "incident": 2, "failure": "eaf5fb70954f81da"}}', '{}', '+x+', 2, 0, 0, 0.0, '', 'mv spool/order-1.bad spool/order-1.bad.failed', 'verified: lesson 6 made the check pass, with no model call', 1798696664521, 1798696665879, 1798696665839, 1798696662282, 1798696667615, NULL, NULL, NULL, '/WORK/my projé/sadhana.toml', 11, 0, 0, 'taken_down');
INSERT INTO watches VALUES (2, '/WORK/my projé/up');
INSERT INTO runs VALUES (1, NULL, 'bring the service up', '/WORK/my projé', '{"until": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "check": "", "model": "openai/scripted", "realm": "project:shop", "max_steps": 0, "max_errors": 0, "timeout": 0, "protect": [], "allow": [], "allow_write": [], "tools": [], "edit_check": false, "lessons": null, "settle": 0, "escalate": []}', '{"diagnosis": null, "snapshot": "", "record": {"name": "1-81ff29d2", "task": 0}, "attempt": null}', '{}', 'verified', 1798696646322, 1798696646440);
INSERT INTO runs VALUES (2, 1, 'unlock', '/WORK/my projé', '{}', '{"diagnosis": {"changes": [], "logs": [], "baseline_at": null, "running": false}}', '{}', 'blocked', 1798696651695, 1798696651766);
INSERT INTO runs VALUES (3, NULL, 'Candidate 1: add done.txt', '/tmp/sadhana-evolve-e937a5e6/work-01', '{}', '{"diagnosis": null, "snapshot": "", "record": {"name": "3-28121822", "task": 0}, "attempt": null}', '{"host": "host", "boot_id": "110fc0c4-e298-429c-9084-0c86a9031b20", "pid": 5605, "started": 1435943}', 'verified', 1798696659644, 1798696659709);
INSERT INTO runs VALUES (4, 5, 'keep the spool clean', '/WORK/my projé', '{}', '{"diagnosis": {"changes": [{"kind": "added", "subject": "spool/order-1.bad", "text": "spool/order-1.bad is new (1 byte).", "named": true}], "logs": [], "baseline_at": 1798696662829, "running": false}, "attempt": {"record": "4-bb1ca11d", "first": 0}, "replay": {"task": 0, "tried": [], "chain": []}, "targets": {"f68c3af85f3a7364": {"spool/order-1.bad": ["021fb596db81e6d0"]}}, "snapshot": "", "record": {"name": "4-bb1ca11d", "task": 0}}', '{}', 'verified', 1798696665741, 1798696665830);
INSERT INTO events VALUES (1, 1, NULL, 'prompt', '{"type": "prompt", "text": "bring the service up", "steering": false, "images": []}', 1798696646326);
INSERT INTO events VALUES (2, 1, NULL, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "2026-12-31T05:57:26+00:00 pid 5483: the service is down\n", "command": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "duration_ms": 7}', 1798696646337);
INSERT INTO events VALUES (3, 1, NULL, 'brief', '{"type": "brief", "text": "Files: none\n\nThe task is done when this exits 0: `test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }`", "rewound": false, "fresh": false}', 1798696646371);
INSERT INTO events VALUES (4, 1, NULL, 'reply', '{"type": "reply", "text": "", "reasoning": "", "calls": [{"id": "call_1", "name": "run_bash", "arguments": {"command": "ls nothing", "reason": "look"}}], "unreadable": "", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.0, "duration_ms": 3, "question": "", "model": "openai/scripted", "trace": {}, "cached_tokens": 0}', 1798696646375);
INSERT INTO events VALUES (5, 1, NULL, 'command', '{"type": "command", "command": "ls nothing", "reason": "look", "call_id": "call_1", "source": "model", "step": "6b2403fde328", "cwd": "/WORK/my proj\u00e9"}', 1798696646386);
INSERT INTO events VALUES (6, 1, NULL, 'output', '{"type": "output", "exit_code": 2, "text": "ls: cannot access ''nothing'': No such file or directory\n", "call_id": "call_1", "timed_out": false, "duration_ms": 11}', 1798696646398);
INSERT INTO events VALUES (7, 1, NULL, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "2026-12-31T05:57:26+00:00 pid 5496: the service is down\n", "command": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "duration_ms": 7}', 1798696646406);
INSERT INTO events VALUES (8, 1, NULL, 'reply', '{"type": "reply", "text": "", "reasoning": "", "calls": [{"id": "call_2", "name": "run_bash", "arguments": {"command": "touch up"}}], "unreadable": "", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.0, "duration_ms": 2, "question": "", "model": "openai/scripted", "trace": {}, "cached_tokens": 0}', 1798696646410);
INSERT INTO events VALUES (9, 1, NULL, 'command', '{"type": "command", "command": "touch up", "reason": "", "call_id": "call_2", "source": "model", "step": "985dac11f1e6", "cwd": "/WORK/my proj\u00e9"}', 1798696646421);
INSERT INTO events VALUES (10, 1, NULL, 'output', '{"type": "output", "exit_code": 0, "text": "", "call_id": "call_2", "timed_out": false, "duration_ms": 9}', 1798696646430);
INSERT INTO events VALUES (11, 1, NULL, 'check', '{"type": "check", "passed": true, "exit_code": 0, "text": "", "command": "test -f up || { echo \"$(date -Is) pid $$: the service is down\"; exit 1; }", "duration_ms": 4}', 1798696646437);
INSERT INTO events VALUES (12, 1, NULL, 'learn', '{"type": "learn", "text": "Lesson 3: touch up", "lesson_id": 3}', 1798696646452);
INSERT INTO events VALUES (13, 1, NULL, 'result', '{"type": "result", "id": 1, "outcome": "verified", "reason": "the check passes", "answer": "", "steps": 2, "model_calls": 2, "tokens": 220, "cost_usd": 0.0, "changed_files": ["up"], "interrupted": false, "duration_ms": 127, "cause": "passed", "follow_ups": []}', 1798696646456);
INSERT INTO events VALUES (14, NULL, 1, 'sense', '{"type": "sense", "text": "", "exit_code": 1, "health": "failing", "command": "test ! -e ../stale.lock", "duration_ms": 5}', 1798696651589);
INSERT INTO events VALUES (15, NULL, 1, 'notice', '{"type": "notice", "text": "Agent 1 is failing.", "level": "warning"}', 1798696651650);
INSERT INTO events VALUES (16, 2, 1, 'prompt', '{"type": "prompt", "text": "unlock", "steering": false, "images": []}', 1798696651699);
INSERT INTO events VALUES (17, 2, 1, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "", "command": "test ! -e ../stale.lock", "duration_ms": 6}', 1798696651709);
INSERT INTO events VALUES (18, 2, 1, 'attempt', '{"type": "attempt", "rung": "model", "text": "openai/scripted works on it.", "model": "openai/scripted"}', 1798696651730);
INSERT INTO events VALUES (19, 2, 1, 'brief', '{"type": "brief", "text": "Notes on this project:\n## Recent tasks\n- [verified] bring the service up Changed: up.\n\nFiles: talk.jsonl\n\nWhere you are: you are the user root on the host vm, in /WORK/my proj\u00e9. You may write only in /WORK/my proj\u00e9, /HOME/.cache, /HOME/.npm, /HOME/.m2/repository and $TMPDIR. What you start stays under that limit for life.\n\nThe task is done when this exits 0: `test ! -e ../stale.lock`", "rewound": false, "fresh": false}', 1798696651734);
INSERT INTO events VALUES (20, 2, 1, 'reply', '{"type": "reply", "text": "", "reasoning": "", "calls": [{"id": "call_3", "name": "run_bash", "arguments": {"command": "rm ../stale.lock"}}], "unreadable": "", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.0, "duration_ms": 4, "question": "", "model": "openai/scripted", "trace": {}, "cached_tokens": 0}', 1798696651741);
INSERT INTO events VALUES (21, NULL, 1, 'notice', '{"type": "notice", "text": "Agent 1 needs approval 1.", "level": "warning"}', 1798696651763);
INSERT INTO events VALUES (22, 2, 1, 'refusal', '{"type": "refusal", "command": "rm ../stale.lock", "reason": "Not run yet: waiting for approval 1.", "call_id": "call_3", "repeated": false}', 1798696651765);
INSERT INTO events VALUES (23, 2, 1, 'result', '{"type": "result", "id": 2, "outcome": "blocked", "reason": "waiting for approval 1", "answer": "", "steps": 0, "model_calls": 1, "tokens": 110, "cost_usd": 0.0, "changed_files": [], "interrupted": false, "duration_ms": 68, "cause": "approval", "follow_ups": []}', 1798696651767);
INSERT INTO events VALUES (24, NULL, 2, 'notice', '{"type": "notice", "text": "Set max_turns to 9", "level": "info"}', 1798696653803);
INSERT INTO events VALUES (25, NULL, 1, 'notice', '{"type": "notice", "text": "Paused: paused by a person.", "level": "info"}', 1798696654346);
INSERT INTO events VALUES (26, NULL, 1, 'notice', '{"type": "notice", "text": "Approval 1: approved by root on vm.", "level": "info"}', 1798696654648);
INSERT INTO events VALUES (27, NULL, 2, 'notice', '{"type": "notice", "text": "Paused: paused by a person.", "level": "info"}', 1798696654894);
INSERT INTO events VALUES (28, NULL, 3, 'sense', '{"type": "sense", "text": "attempt 1: succeeded", "exit_code": 0, "health": "ok", "command": "", "duration_ms": 0}', 1798696656204);
INSERT INTO events VALUES (29, NULL, 3, 'notice', '{"type": "notice", "text": "Agent 3 is done: unverified: the pipeline succeeded, and no check was given.", "level": "info"}', 1798696656213);
INSERT INTO events VALUES (30, NULL, 4, 'notice', '{"type": "notice", "text": "Agent 4 is failed: no network: SearXNG at 127.0.0.1:9 cannot be reached ([Errno 111] Connection refused).", "level": "info"}', 1798696657677);
INSERT INTO events VALUES (31, 3, NULL, 'prompt', '{"type": "prompt", "text": "add done.txt", "steering": false, "images": []}', 1798696659647);
INSERT INTO events VALUES (32, 3, NULL, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "", "command": "test -f done.txt", "duration_ms": 6}', 1798696659657);
INSERT INTO events VALUES (33, 3, NULL, 'brief', '{"type": "brief", "text": "Files: none\n\nThe task is done when this exits 0: `test -f done.txt`\n\nObserved now:\nThis is a fresh checkout. Edit its files and keep the change small. Do not commit: that is done for you.", "rewound": false, "fresh": false}', 1798696659659);
INSERT INTO events VALUES (34, 3, NULL, 'reply', '{"type": "reply", "text": "", "reasoning": "", "calls": [{"id": "call_4", "name": "run_bash", "arguments": {"command": "touch done.txt"}}], "unreadable": "", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.0, "duration_ms": 4, "question": "", "model": "openai/scripted", "trace": {}, "cached_tokens": 0}', 1798696659664);
INSERT INTO events VALUES (35, 3, NULL, 'command', '{"type": "command", "command": "touch done.txt", "reason": "", "call_id": "call_4", "source": "model", "step": "6d338d566581", "cwd": "/tmp/sadhana-evolve-e937a5e6/work-01"}', 1798696659683);
INSERT INTO events VALUES (36, 3, NULL, 'output', '{"type": "output", "exit_code": 0, "text": "", "call_id": "call_4", "timed_out": false, "duration_ms": 12}', 1798696659696);
INSERT INTO events VALUES (37, 3, NULL, 'check', '{"type": "check", "passed": true, "exit_code": 0, "text": "", "command": "test -f done.txt", "duration_ms": 6}', 1798696659704);
INSERT INTO events VALUES (38, 3, NULL, 'result', '{"type": "result", "id": 3, "outcome": "verified", "reason": "the check passes", "answer": "", "steps": 1, "model_calls": 1, "tokens": 110, "cost_usd": 0.0, "changed_files": ["done.txt"], "interrupted": false, "duration_ms": 63, "cause": "passed", "follow_ups": []}', 1798696659714);
INSERT INTO events VALUES (39, NULL, 5, 'sense', '{"type": "sense", "text": "", "exit_code": 0, "health": "ok", "command": "! find spool -name ''*.bad'' | sed ''s/^/cannot parse /'' | grep .", "duration_ms": 10}', 1798696662828);
INSERT INTO events VALUES (40, NULL, 5, 'sense', '{"type": "sense", "text": "cannot parse spool/order-1.bad\n", "exit_code": 1, "health": "failing", "command": "! find spool -name ''*.bad'' | sed ''s/^/cannot parse /'' | grep .", "duration_ms": 11}', 1798696665590);
INSERT INTO events VALUES (41, NULL, 5, 'notice', '{"type": "notice", "text": "Agent 5 (spool) is failing.", "level": "warning"}', 1798696665679);
INSERT INTO events VALUES (42, 4, 5, 'prompt', '{"type": "prompt", "text": "keep the spool clean", "steering": false, "images": []}', 1798696665743);
INSERT INTO events VALUES (43, 4, 5, 'check', '{"type": "check", "passed": false, "exit_code": 1, "text": "cannot parse spool/order-1.bad\n", "command": "! find spool -name ''*.bad'' | sed ''s/^/cannot parse /'' | grep .", "duration_ms": 12}', 1798696665760);
INSERT INTO events VALUES (44, 4, 5, 'attempt', '{"type": "attempt", "rung": "lesson", "text": "Replaying lesson 6, which has fixed this failure before.", "model": ""}', 1798696665781);
INSERT INTO events VALUES (45, 4, 5, 'command', '{"type": "command", "command": "mv spool/order-1.bad spool/order-1.bad.failed", "reason": "lesson 6", "call_id": "", "source": "lesson", "step": "af88865febb7", "cwd": "/WORK/my proj\u00e9"}', 1798696665794);
INSERT INTO events VALUES (46, 4, 5, 'output', '{"type": "output", "exit_code": 0, "text": "", "call_id": "", "timed_out": false, "duration_ms": 12}', 1798696665809);
INSERT INTO events VALUES (47, 4, 5, 'check', '{"type": "check", "passed": true, "exit_code": 0, "text": "", "command": "! find spool -name ''*.bad'' | sed ''s/^/cannot parse /'' | grep .", "duration_ms": 11}', 1798696665822);
INSERT INTO events VALUES (48, 4, 5, 'learn', '{"type": "learn", "text": "Lesson 6 held: 1 win.", "lesson_id": 6}', 1798696665828);
INSERT INTO events VALUES (49, 4, 5, 'result', '{"type": "result", "id": 4, "outcome": "verified", "reason": "lesson 6 made the check pass, with no model call", "answer": "", "steps": 1, "model_calls": 0, "tokens": 0, "cost_usd": 0, "changed_files": ["spool/order-1.bad", "spool/order-1.bad.failed"], "interrupted": false, "duration_ms": 91, "cause": "passed", "follow_ups": []}', 1798696665838);
INSERT INTO events VALUES (50, NULL, 5, 'sense', '{"type": "sense", "text": "", "exit_code": 0, "health": "ok", "command": "! find spool -name ''*.bad'' | sed ''s/^/cannot parse /'' | grep .", "duration_ms": 0}', 1798696665863);
INSERT INTO events VALUES (51, NULL, 5, 'notice', '{"type": "notice", "text": "Agent 5 (spool) has recovered after 0.2s.", "level": "info"}', 1798696665878);
INSERT INTO events VALUES (52, NULL, 5, 'notice', '{"type": "notice", "text": "Woken: it went to work, and the result was verified: lesson 6 made the check pass, with no model call", "level": "info"}', 1798696665880);
INSERT INTO events VALUES (53, NULL, 5, 'notice', '{"type": "notice", "text": "Stopped: stopped by `sadhana down`.", "level": "info"}', 1798696667620);
INSERT INTO snapshots VALUES (1, 1, '1-81ff29d2', 'undone');
INSERT INTO snapshots VALUES (2, 3, '3-28121822', 'changed');
INSERT INTO snapshots VALUES (3, 4, '4-bb1ca11d', 'changed');
INSERT INTO approvals VALUES (1, 1, 'rm ../stale.lock', 'model', '/WORK/my projé', 'It deletes /WORK/stale.lock, outside the working directory.', '["/WORK/stale.lock"]', 0, 'approved', 1798696651762, '{}', 'approved', 'root on vm', 1798696654648);
INSERT INTO alerts VALUES (1, 'json://127.0.0.1:9/x', 'failure', 'Agent 1 is failing', 'unlock
in /WORK/my projé on vm

`test ! -e ../stale.lock` exited 1.

Sadhana is trying to mend it.', 3, 1798696671207, 1798696651649);
INSERT INTO alerts VALUES (2, 'json://127.0.0.1:9/x', 'warning', 'Agent 1 needs approval 1', 'unlock
in /WORK/my projé on vm

rm ../stale.lock

It deletes /WORK/stale.lock, outside the working directory. It could also write to /WORK.
Run `sadhana approve 1` or `sadhana deny 1`.', 0, 1798696651763, 1798696651763);
INSERT INTO spending VALUES ('2026-12-31', 1, 110, 0.0);
INSERT INTO memories VALUES (1, 1, 'decc74238235eeb65f6e3894', '[failure] `ls nothing` failed: ls: cannot access ''nothing'': No such file or directory
Goal: bring the service up', 'project:shop', 'failure', 2, 0.8, '["failure"]', 'bring the service up', 'ls nothing', 1, 1798696646441, 1798696646441, NULL);
INSERT INTO memories VALUES (2, 5, 'a16eb13eaa1f96e84b237c31', '[success] bring the service up
Reached by: touch up', 'project:shop', 'success', 0, 0.7, '["success"]', 'bring the service up', '', 1, 1798696646441, 1798696646441, 1798696647169);
INSERT INTO memories VALUES (3, 7, '399d7165fb4e0683381db632', '[lesson] `test -f up || { echo "$(date -Is) pid $$: the service is down"; exit 1; }` failed with: 2026-12-31T05:57:26+00:00 pid 5483: the service is down
It was mended by: touch up', 'project:shop', 'lesson', 0, 0.8, '["lesson"]', '', '', 1, 1798696646450, 1798696647626, NULL);
INSERT INTO memories VALUES (4, 8, '219a895ab548364b35bedb99', 'Le café ferme à 18 h: the staging port is 5433', 'project:my projé', 'note', 2, 0.8, '["gap", "unresolved"]', '', '', 1, 1798696647751, 1798696647751, NULL);
INSERT INTO memories VALUES (5, 9, 'd3a627dd5e217074681a49dd', '[evolve] accepted: add done.txt
Why: candidate 1 passes the gate
Branch: sadhana-evolve/add-done-txt-e937a5e6-1', 'project:my projé', 'verdict', 0, 0.8, '["evolve", "accepted"]', 'evolve:1', '', 1, 1798696659779, 1798696659779, NULL);
INSERT INTO memories VALUES (6, 12, 'a5228cc14afc4b81b139451a', '[lesson] The check failed with: cannot parse {file}
It was mended by: mv {file} {file}.failed', 'project:my projé', 'lesson', 0, 0.8, '["lesson"]', '', '', 1, 1798696662283, 1798696665825, 1798696668199);
INSERT INTO memory_tags VALUES ('failure', 1);
INSERT INTO memory_tags VALUES ('success', 2);
INSERT INTO memory_tags VALUES ('lesson', 3);
INSERT INTO memory_tags VALUES ('gap', 4);
INSERT INTO memory_tags VALUES ('unresolved', 4);
INSERT INTO memory_tags VALUES ('evolve', 5);
INSERT INTO memory_tags VALUES ('accepted', 5);
INSERT INTO memory_tags VALUES ('lesson', 6);
INSERT INTO lessons VALUES (3, 'f05770aa311a20ce', 'test -f up || { echo "$(date -Is) pid $$: the service is down"; exit 1; }', '2026-12-31T05:57:26+00:00 pid 5483: the service is down', '["touch up"]', 0, 0, 0, '[]', '/WORK/my projé', '4a60175e822f6739', '4a60175e822f6739', '{"goal": "bring the service up", "agent": "", "key": "4a60175e822f6739", "lines": ["e7d9c213"], "when": ["{*} pid {*}: the service is down"], "findings": [], "had_baseline": false, "logged": [], "tools": [], "spare": [], "marks": {}, "unseen": [], "replaced": [], "swept": [], "recovery_ms": 0, "origin": "model", "source": "", "cause": "", "trust": "trusted"}');
INSERT INTO lessons VALUES (6, '', '', 'cannot parse {file}', '["mv {file} {file}.failed"]', 1, 0, 0, '[1798696665825]', '/WORK/my projé', 'cannot+parse', 'cannot+parse', '{"goal": "", "agent": "spool", "key": "", "lines": [], "when": ["cannot parse {file}"], "findings": [], "had_baseline": false, "logged": [], "tools": [], "spare": [], "marks": {}, "unseen": [], "replaced": [], "swept": [], "recovery_ms": 0, "origin": "file", "source": "/WORK/my proj\u00e9/sadhana.toml", "cause": "", "trust": "undone"}');
INSERT INTO facts VALUES (1, 'shop', 'runs_on', 'postgres', 1717200000000, NULL);
INSERT INTO search_documents VALUES (1, 1, 'failur ls noth fail ls access noth fil directori goal bring servic failur');
INSERT INTO search_documents VALUES (3, 2, 'lesson test f echo dat pid servic down exit 1 fail pid 5483 servic down mend touch lesson');
INSERT INTO search_documents VALUES (4, 1, 'le caf ferm 18 h stag port 5433 gap unresolv');
INSERT INTO search_documents VALUES (5, 3, 'evolv accept add don txt candidat 1 pass gat branch sadhana evolv add don txt e937a5e6 1 evolv accept');
INSERT INTO search_scopes VALUES (1, '', 2, 23);
INSERT INTO search_scopes VALUES (2, 'project:shop', 1, 18);
INSERT INTO search_scopes VALUES (3, 'project:my projé', 1, 19);
INSERT INTO search_terms VALUES ('1', 2, 1);
INSERT INTO search_terms VALUES ('1', 3, 1);
INSERT INTO search_terms VALUES ('18', 1, 1);
INSERT INTO search_terms VALUES ('5433', 1, 1);
INSERT INTO search_terms VALUES ('5483', 2, 1);
INSERT INTO search_terms VALUES ('accept', 3, 1);
INSERT INTO search_terms VALUES ('access', 1, 1);
INSERT INTO search_terms VALUES ('add', 3, 1);
INSERT INTO search_terms VALUES ('branch', 3, 1);
INSERT INTO search_terms VALUES ('bring', 1, 1);
INSERT INTO search_terms VALUES ('caf', 1, 1);
INSERT INTO search_terms VALUES ('candidat', 3, 1);
INSERT INTO search_terms VALUES ('dat', 2, 1);
INSERT INTO search_terms VALUES ('directori', 1, 1);
INSERT INTO search_terms VALUES ('don', 3, 1);
INSERT INTO search_terms VALUES ('down', 2, 1);
INSERT INTO search_terms VALUES ('e937a5e6', 3, 1);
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
INSERT INTO search_terms VALUES ('sadhana', 3, 1);
INSERT INTO search_terms VALUES ('servic', 1, 1);
INSERT INTO search_terms VALUES ('servic', 2, 1);
INSERT INTO search_terms VALUES ('stag', 1, 1);
INSERT INTO search_terms VALUES ('test', 2, 1);
INSERT INTO search_terms VALUES ('touch', 2, 1);
INSERT INTO search_terms VALUES ('txt', 3, 1);
INSERT INTO search_terms VALUES ('unresolv', 1, 1);
INSERT INTO search_position VALUES (12);
INSERT INTO transcripts VALUES ('/WORK/my projé/talk.jsonl', 'rules', '{"offset": 37, "lines": 1, "directory": "", "state": {"calls": [], "open": [], "answered": false}, "head": "db5a758875c223e8"}');
INSERT INTO dream_subjects VALUES ('memory:4', 1, 1798696657198, 1798718257198);
INSERT INTO evolutions VALUES (1, '/WORK/my projé/.git', 'd626a03cb16d054e0158c104', '/tmp/sadhana-evolve-e937a5e6', 'sadhana-evolve/add-done-txt-e937a5e6-', '{}', 'accepted', '{"proposal": "add done.txt", "memory_id": null, "base": "1b347d09f26ebba482702f46d5b9261a648165e5", "model": "openai/scripted", "gates": ["test -f done.txt"], "metric": null, "direction": null, "protect": [], "reason": "candidate 1 passes the gate", "branch": "sadhana-evolve/add-done-txt-e937a5e6-1", "winner": 1, "baseline": {"gates": [{"command": "test -f done.txt", "passed": false, "exit_code": 1, "text": ""}], "measurements": [], "median": null}, "candidates": [{"number": 1, "passed": true, "fault": "", "commit": "1e8164ab1275aa7fb4bcc0eb08e119752e7301ff", "files": ["done.txt"], "lines": 0, "diff": "diff --git a/done.txt b/done.txt\nnew file mode 100644\nindex 0000000..e69de29", "gates": [{"command": "test -f done.txt", "passed": true, "exit_code": 0, "text": ""}], "measurements": [], "median": null, "chance": null, "task_id": 3, "model_calls": 1, "tokens": 110, "cost_usd": 0.0}], "model_calls": 1, "tokens": 110, "cost_usd": 0.0}', 1798696659541);
INSERT INTO incidents VALUES (1, 1, 1798696651648, NULL, NULL, '{"host": "host", "failure": "`test ! -e ../stale.lock` exited 1.\n", "cause": "", "changes": [], "logs": [], "attempts": [{"rung": "model", "model": "openai/scripted", "about": "openai/scripted works on it.", "task": 2, "commands": [], "output": "Proposed: rm ../stale.lock\nNot run yet: waiting for approval 1.", "outcome": "waiting", "taken_back": []}], "changed_files": [], "summary": "", "follow_ups": [], "waiting": "waiting for approval 1", "relapse_of": null, "model_calls": 1, "tokens": 110, "cost_usd": 0.0, "evidence": []}');
INSERT INTO incidents VALUES (2, 5, 1798696665677, 1798696665877, 'lesson', '{"host": "host", "failure": "`! find spool -name ''*.bad'' | sed ''s/^/cannot parse /'' | grep .` exited 1.\ncannot parse spool/order-1.bad\n", "cause": "spool/order-1.bad is new (1 byte).", "changes": [{"kind": "added", "subject": "spool/order-1.bad", "text": "spool/order-1.bad is new (1 byte).", "named": true}], "logs": [], "attempts": [{"rung": "lesson", "model": null, "about": "Replaying lesson 6, which has fixed this failure before.", "task": 4, "commands": ["mv spool/order-1.bad spool/order-1.bad.failed"], "output": "", "outcome": "mended", "taken_back": []}], "changed_files": ["spool/order-1.bad", "spool/order-1.bad.failed"], "summary": "spool/order-1.bad is new (1 byte). A lesson mended it: mv spool/order-1.bad spool/order-1.bad.failed", "follow_ups": [], "waiting": "", "relapse_of": null, "model_calls": 0, "tokens": 0, "cost_usd": 0.0, "evidence": []}');
INSERT INTO lesson_uses VALUES (1, 3, 1, '1-81ff29d2', 'taught', 1798696646451);
INSERT INTO lesson_uses VALUES (2, 3, 1, '1-81ff29d2', 'undone', 1798696647171);
INSERT INTO lesson_uses VALUES (3, 6, 4, '', 'won', 1798696665825);
INSERT INTO lesson_uses VALUES (4, 6, 4, '4-bb1ca11d', 'undone', 1798696668199);
INSERT INTO agents_files VALUES ('/WORK/my projé/sadhana.toml', 38);
INSERT INTO health_changes VALUES (1, 1, 1798696651587, 'failing');
INSERT INTO health_changes VALUES (2, 3, 1798696656204, 'ok');
INSERT INTO health_changes VALUES (3, 5, 1798696662825, 'ok');
INSERT INTO health_changes VALUES (4, 5, 1798696665589, 'failing');
INSERT INTO health_changes VALUES (5, 5, 1798696665862, 'ok');
INSERT INTO tallies VALUES ('incidents', '1', '', 1);
INSERT INTO tallies VALUES ('incidents', '5', '', 1);
INSERT INTO tallies VALUES ('repairs', 'lesson', 'mended', 1);
INSERT INTO tallies VALUES ('endings', '2026-12-31', 'lesson', 1);
INSERT INTO tallies VALUES ('recoveries', '1', '', 1);
INSERT INTO tallies VALUES ('recovery_ms', '', '', 200);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('health_changes', 5);
INSERT INTO sqlite_sequence VALUES ('runs', 4);
INSERT INTO sqlite_sequence VALUES ('events', 53);
INSERT INTO sqlite_sequence VALUES ('snapshots', 3);
INSERT INTO sqlite_sequence VALUES ('memories', 6);
INSERT INTO sqlite_sequence VALUES ('lesson_uses', 4);
INSERT INTO sqlite_sequence VALUES ('facts', 1);
INSERT INTO sqlite_sequence VALUES ('agents', 5);
INSERT INTO sqlite_sequence VALUES ('incidents', 2);
INSERT INTO sqlite_sequence VALUES ('alerts', 3);
INSERT INTO sqlite_sequence VALUES ('approvals', 1);
INSERT INTO sqlite_sequence VALUES ('evolutions', 1);
DELETE FROM search_postings_data;
INSERT INTO search_postings_data VALUES (1, X'042E');
INSERT INTO search_postings_data VALUES (10, X'00000000010A0A000A0101010201010301010401010501010601010701010801010901010A0101');
INSERT INTO search_postings_data VALUES (137438953473, X'0000006209306163636573735F310101076272696E675F3101010B6469726563746F72695F310101066661696C5F3101050475725F31010204696C5F31010106676F616C5F310101046C735F310101066E6F74685F310101087365727669635F3101040B0A0E090707090709');
INSERT INTO search_postings_data VALUES (274877906945, X'0000003808306272696E675F3202010772656163685F320201087365727669635F320202087563636573735F32020107746F7563685F3202040A0A0B0B');
INSERT INTO search_postings_data VALUES (412316860417, X'0000007B0430315F32030106353438335F320301056461745F320302056F776E5F320301066563686F5F320302057869745F32030103665F3203020561696C5F320301086C6573736F6E5F320301066D656E645F320301057069645F320301087365727669635F32030106746573745F320302066F7563685F32030406090808090806080B09080B09');
INSERT INTO search_postings_data VALUES (549755813889, X'0000003D08306272696E675F320200010772656163685F32020001087365727669635F32020002087563636573735F3202000107746F7563685F320200040B0B0C0C');
INSERT INTO search_postings_data VALUES (687194767361, X'000000890430315F3203000106353438335F32030001056461745F32030002056F776E5F32030001066563686F5F32030002057869745F3203000103665F320300020561696C5F32030001086C6573736F6E5F32030001066D656E645F32030001057069645F32030001087365727669635F3203000106746573745F32030002066F7563685F32030004070A09090A0907090C0A090C0A');
INSERT INTO search_postings_data VALUES (824633720833, X'0000007B0430315F32030106353438335F320301056461745F320302056F776E5F320301066563686F5F320302057869745F32030103665F3203020561696C5F320301086C6573736F6E5F320301066D656E645F320301057069645F320301087365727669635F32030106746573745F320302066F7563685F32030406090808090806080B09080B09');
INSERT INTO search_postings_data VALUES (962072674305, X'00000059053031385F31040106353433335F310401056361665F310401066665726D5F310401056761705F31040103685F310401046C655F31040106706F72745F31040106737461675F3104010A756E7265736F6C765F310404070908090806070909');
INSERT INTO search_postings_data VALUES (1099511627777, X'000000770430315F330501086163636570745F3305020464645F330501086272616E63685F3305010A63616E64696461745F33050105646F6E5F3305010A65393337613565365F33050206766F6C765F330501056761745F33050106706173735F3305010973616468616E615F330501057478745F330504060B070B0D080D0908090C');
INSERT INTO search_postings_data VALUES (1236950581249, X'000000410830636865636B5F330601066661696C5F33060204696C5F330601086C6573736F6E5F330601066D656E645F33060203765F33060106706172735F3306040A09070B0906');
INSERT INTO search_postings_data VALUES (1374389534721, X'000000480830636865636B5F33060001066661696C5F3306000204696C5F33060001086C6573736F6E5F33060001066D656E645F3306000203765F3306000106706172735F330600040B0A080C0A07');
DELETE FROM search_postings_idx;
INSERT INTO search_postings_idx VALUES (1, X'', 2);
INSERT INTO search_postings_idx VALUES (2, X'', 2);
INSERT INTO search_postings_idx VALUES (3, X'', 2);
INSERT INTO search_postings_idx VALUES (4, X'', 2);
INSERT INTO search_postings_idx VALUES (5, X'', 2);
INSERT INTO search_postings_idx VALUES (6, X'', 2);
INSERT INTO search_postings_idx VALUES (7, X'', 2);
INSERT INTO search_postings_idx VALUES (8, X'', 2);
INSERT INTO search_postings_idx VALUES (9, X'', 2);
INSERT INTO search_postings_idx VALUES (10, X'', 2);
DELETE FROM search_postings_config;
INSERT INTO search_postings_config VALUES ('version', 4);
COMMIT;
