-- A ledger of format 2. Every later version must open it whole, so never edit this file.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, point TEXT NOT NULL, seed INTEGER, round INTEGER, attempt INTEGER NOT NULL,
    simulator INTEGER, set_aside INTEGER NOT NULL, status TEXT NOT NULL, cause TEXT NOT NULL, outputs TEXT NOT NULL,
    log_tail TEXT NOT NULL, host TEXT NOT NULL, started REAL, ended REAL, kind TEXT NOT NULL DEFAULT '',
    hints TEXT NOT NULL DEFAULT '{}', missing TEXT NOT NULL DEFAULT '{}', correction TEXT
);
CREATE TABLE losses (
    run INTEGER NOT NULL, attempt INTEGER, cause TEXT, host TEXT, time REAL, kind TEXT NOT NULL DEFAULT '',
    log_tail TEXT NOT NULL DEFAULT ''
);
CREATE TABLE stints (
    started REAL PRIMARY KEY, ended REAL, slots INTEGER, slot_seconds REAL, choosing_seconds REAL, stop_reason TEXT
);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE controls (number INTEGER PRIMARY KEY, run INTEGER NOT NULL, chosen REAL NOT NULL, outcome TEXT NOT NULL);
INSERT INTO runs VALUES (1, '{"x": 0.25}', 77, 1, 2, 0, 0, 'ok', '', '{"y": 0.5}', 'y = 0.5', 'node1', 10.0, 12.5, '', '{"licence ok": "no licence"}', '{"z": "not found"}', NULL);
INSERT INTO runs VALUES (2, '{"x": 0.75}', 78, 1, 1, 0, 0, 'crashed', 'wrong branch', '{}', '', 'node1', 10.0, 11.0, 'declared', '{}', '{}', '{"attempt": 1, "status": "crashed", "cause": "wrong branch", "outputs": {"y": null}, "replaced": [3]}');
INSERT INTO runs VALUES (3, '{"x": 0.75}', 78, NULL, 0, NULL, 1, 'ok', '', '{"y": 9.0}', '', 'node1', 10.0, 11.0, '', '{}', '{}', NULL);
INSERT INTO losses VALUES (1, 1, 'exit code 1', 'node1', 9.0, 'doubted', 'no seat');
INSERT INTO stints VALUES (8.0, 13.0, 2, 10.0, 0.5, 'interrupted');
INSERT INTO notes VALUES ('asked', '[{"x": 0.5}]');
INSERT INTO notes VALUES ('revision', '4');
INSERT INTO controls VALUES (1, 1, 14.0, '{"status": "ok", "cause": "", "outputs": {"y": 0.5}, "log_tail": "", "host": "", "started": null, "ended": null, "kind": "", "hints": {}, "missing": {}}');
PRAGMA user_version = 2;
