-- What wandering has picked. A `subject` is `memory:N`, or the text of a built-in topic.
CREATE TABLE dream_subjects (
    subject TEXT PRIMARY KEY,
    attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL,
    retry_at BIGINT NOT NULL
);

CREATE INDEX agents_dreams ON agents (id) WHERE kind = 'dream';

CREATE INDEX runs_by_time ON runs (updated_at);

CREATE INDEX runs_open ON runs (id) WHERE outcome = '';
