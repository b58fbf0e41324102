-- The tables that hold the data. Users query the views of views.sql.
-- A failed export is thrown away whole, so it needs no journal.
PRAGMA page_size = 16384;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -32768;
PRAGMA user_version = 1;
BEGIN;

CREATE TABLE keel_process (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, host TEXT NOT NULL, pid INTEGER NOT NULL,
    rank INTEGER, begin_ns INTEGER NOT NULL, program TEXT NOT NULL, command TEXT NOT NULL);

CREATE TABLE keel_thread (
    process_id INTEGER NOT NULL REFERENCES keel_process, tid INTEGER NOT NULL, name TEXT NOT NULL);

CREATE TABLE keel_kind (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, shape TEXT NOT NULL, on_gpu INTEGER NOT NULL);

-- A text may be here more than once.
CREATE TABLE keel_string (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE keel_event (
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL REFERENCES keel_process,
    tid INTEGER NOT NULL,
    kind_id INTEGER NOT NULL REFERENCES keel_kind,
    name_id INTEGER NOT NULL REFERENCES keel_string,
    begin_ns INTEGER NOT NULL,
    end_ns INTEGER,
    own_id INTEGER NOT NULL,
    parent_id INTEGER,
    external_id INTEGER,
    agent_id INTEGER REFERENCES keel_string,
    queue INTEGER,
    stream INTEGER,
    track_id INTEGER REFERENCES keel_string,
    args TEXT NOT NULL);

CREATE TABLE keel_kernel (
    event_id INTEGER PRIMARY KEY REFERENCES keel_event, launch_id INTEGER NOT NULL,
    sgpr_count INTEGER, agent INTEGER, queue INTEGER, stream INTEGER,
    dispatch_id INTEGER, kernel_id INTEGER,
    grid_x INTEGER, grid_y INTEGER, grid_z INTEGER,
    workgroup_x INTEGER, workgroup_y INTEGER, workgroup_z INTEGER,
    lds_size INTEGER, scratch_size INTEGER,
    vgpr_count INTEGER, accum_vgpr_count INTEGER);

CREATE TABLE keel_copy (
    event_id INTEGER PRIMARY KEY REFERENCES keel_event, launch_id INTEGER NOT NULL,
    direction TEXT NOT NULL,
    src_device TEXT, dst_device TEXT, queue INTEGER, stream INTEGER, size INTEGER,
    src_agent INTEGER, dst_agent INTEGER, src_address INTEGER, dst_address INTEGER);

CREATE TABLE keel_reading (
    event_id INTEGER NOT NULL REFERENCES keel_event, field TEXT NOT NULL, value NUMERIC, unit TEXT);
