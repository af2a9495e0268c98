-- Tells this store from others, in a Temporal namespace and among a host's search indexes.
CREATE TABLE fleet AS SELECT left(gen_random_uuid()::text, 8) AS id;

-- A B-tree refuses a key of more than 2,700 bytes.
DROP INDEX facts_by_subject, facts_by_object;

CREATE INDEX facts_by_subject ON facts USING hash (lower(subject));

CREATE INDEX facts_by_object ON facts USING hash (lower(object));
