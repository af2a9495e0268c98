-- `owner` is the process at work, and is empty once the worktrees under `folder` are gone.
CREATE TABLE evolutions (
    id {id},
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
