-- A ledger of format 1. Every later version must open it whole, so never edit this file.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, point TEXT NOT NULL, seed INTEGER, round INTEGER, attempt INTEGER NOT NULL,
    simulator INTEGER, set_aside INTEGER NOT NULL, status TEXT NOT NULL, cause TEXT NOT NULL, outputs TEXT NOT NULL,
    log_tail TEXT NOT NULL, host TEXT NOT NULL, started REAL, ended REAL
);
CREATE TABLE losses (run INTEGER NOT NULL, attempt INTEGER, cause TEXT, host TEXT, time REAL);
CREATE TABLE stints (
    started REAL PRIMARY KEY, ended REAL, slots INTEGER, slot_seconds REAL, choosing_seconds REAL, stop_reason TEXT
);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO runs VALUES (1, '{"x": 0.25, "metal": "tin"}', 77, 1, 2, 0, 0, 'ok', '', '{"y": 0.5}', 'y = 0.5', 'node1', 10.0, 12.5);
INSERT INTO runs VALUES (2, '{"x": 0.75, "metal": "tin"}', NULL, NULL, 0, NULL, 1, 'crashed', 'exit code 3', '{}', '', '', NULL, NULL);
INSERT INTO losses VALUES (1, 1, 'no licence', 'node1', 9.0);
INSERT INTO stints VALUES (8.0, 13.0, 2, 10.0, 0.5, 'interrupted');
INSERT INTO notes VALUES ('asked', '[{"x": 0.5, "metal": "tin"}]');
PRAGMA user_version = 1;
