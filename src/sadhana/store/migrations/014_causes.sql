ALTER TABLE agents ADD COLUMN cause TEXT NOT NULL DEFAULT '';

UPDATE agents SET cause = 'disk_full'
WHERE state = 'paused' AND reason = 'the disk is full; it resumes by itself when there is room';
