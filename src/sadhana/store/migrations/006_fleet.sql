-- The workers that have signed in. One is alive while the Postgres session with the id `backend` is.
CREATE TABLE workers (
    backend BIGINT NOT NULL,
    queue TEXT NOT NULL,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    PRIMARY KEY (backend, queue)
);
