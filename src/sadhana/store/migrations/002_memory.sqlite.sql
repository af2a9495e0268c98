-- The search index. All of it can be rebuilt from `memories`; see store/search.py.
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

INSERT INTO search_position VALUES (0);
