-- How far the distiller has read each transcript: once for its rules, and once for a model.
CREATE TABLE transcripts (
    name TEXT NOT NULL,
    stage TEXT NOT NULL,
    bookmark TEXT NOT NULL,
    PRIMARY KEY (name, stage)
);
