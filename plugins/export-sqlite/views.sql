-- Runs after the rows are in, when an index is quickest to build.
CREATE INDEX keel_event_by_time ON keel_event (begin_ns);
CREATE INDEX keel_event_by_id ON keel_event (process_id, own_id);
CREATE INDEX keel_event_by_parent ON keel_event (process_id, parent_id) WHERE parent_id NOT NULL;
CREATE INDEX keel_event_by_kind ON keel_event (kind_id);
CREATE INDEX keel_event_by_name ON keel_event (name_id);
CREATE INDEX keel_reading_by_event ON keel_reading (event_id);

-- Every event, with the keys of the JSONL export.
CREATE VIEW events AS
SELECT e.id AS event_id, k.kind, k.shape, n.text AS name, p.host, p.pid, e.tid, p.rank,
       p.key AS process, agent.text AS agent, e.queue, e.stream, track.text AS track,
       e.begin_ns, e.end_ns, e.end_ns - e.begin_ns AS duration_ns,
       e.own_id AS id, e.parent_id AS parent, e.external_id, e.args
FROM keel_event e
JOIN keel_process p ON p.id = e.process_id
JOIN keel_kind k ON k.id = e.kind_id
JOIN keel_string n ON n.id = e.name_id
LEFT JOIN keel_string agent ON agent.id = e.agent_id
LEFT JOIN keel_string track ON track.id = e.track_id;

CREATE VIEW counters AS
SELECT e.event_id, kind, name, field, value, unit, begin_ns, host, pid, tid, rank, process,
       agent, queue, stream, track, parent, args
FROM keel_reading r JOIN events e ON e.event_id = r.event_id;

-- The views from here on, and their columns, are named as in rocprofv3's database.
CREATE VIEW processes AS
SELECT key AS guid, host AS hostname, pid, rank, begin_ns AS start, program, command
FROM keel_process;

CREATE VIEW threads AS
SELECT key AS guid, host AS hostname, pid, rank, tid, name
FROM keel_thread JOIN keel_process p ON p.id = process_id;

CREATE VIEW regions_and_samples AS
SELECT e.id, p.key AS guid, k.kind AS category, k.shape, n.text AS name, p.pid, e.tid, p.rank,
       e.begin_ns AS start, e.end_ns AS "end", e.end_ns - e.begin_ns AS duration,
       e.id AS event_id, e.own_id AS stack_id, e.parent_id AS parent_stack_id,
       e.own_id AS corr_id, e.args AS extdata
FROM keel_event e
JOIN keel_process p ON p.id = e.process_id
JOIN keel_kind k ON k.id = e.kind_id
JOIN keel_string n ON n.id = e.name_id
WHERE k.shape IN ('span', 'async', 'instant') AND NOT k.on_gpu;

CREATE VIEW regions AS SELECT * FROM regions_and_samples WHERE shape != 'instant';

CREATE VIEW samples AS
SELECT *, start AS timestamp FROM regions_and_samples WHERE shape = 'instant';

CREATE VIEW region_args AS
SELECT r.id, guid, pid, arg.type, arg.key AS name, arg.value
FROM regions r, json_each(r.extdata) arg;

CREATE VIEW kernels AS
SELECT e.event_id AS id, process AS guid, kind AS category, name, pid, tid, rank,
       e.agent, k.agent AS agent_abs_index, kernel_id, dispatch_id,
       k.stream AS stream_id, k.queue AS queue_id,
       begin_ns AS start, end_ns AS "end", duration_ns AS duration,
       grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, lds_size, scratch_size,
       sgpr_count, vgpr_count, vgpr_count AS arch_vgpr_count, accum_vgpr_count,
       e.id AS stack_id, parent AS parent_stack_id, launch_id AS corr_id,
       args AS extdata
FROM keel_kernel k JOIN events e ON e.event_id = k.event_id;

CREATE VIEW memory_copies AS
SELECT e.event_id AS id, process AS guid, kind AS category, direction AS name, pid, tid, rank,
       c.stream AS stream_id, c.queue AS queue_id,
       begin_ns AS start, end_ns AS "end", duration_ns AS duration, size,
       src_device, src_agent AS src_agent_abs_index, src_address,
       dst_device, dst_agent AS dst_agent_abs_index, dst_address,
       e.id AS stack_id, parent AS parent_stack_id, launch_id AS corr_id,
       args AS extdata
FROM keel_copy c JOIN events e ON e.event_id = c.event_id;

CREATE VIEW counters_collection AS
SELECT c.event_id AS id, guid, k.pid, k.tid, k.rank, k.id AS event_id, dispatch_id, kernel_id,
       corr_id AS correlation_id, k.agent, agent_abs_index, queue_id, k.name AS kernel_name,
       grid_x AS grid_size_x, grid_y AS grid_size_y, grid_z AS grid_size_z,
       grid_x * grid_y * grid_z AS grid_size,
       workgroup_x AS workgroup_size_x, workgroup_y AS workgroup_size_y,
       workgroup_z AS workgroup_size_z, workgroup_x * workgroup_y * workgroup_z AS workgroup_size,
       lds_size AS lds_block_size, scratch_size, vgpr_count, accum_vgpr_count, sgpr_count,
       c.name AS counter_name, value, unit, start, "end", duration, c.args AS extdata
FROM counters c JOIN kernels k ON k.guid = c.process AND k.stack_id = c.parent;

CREATE VIEW pmc_events AS
SELECT id, guid, event_id, kernel_name AS name, pid, dispatch_id, start, "end", duration,
       counter_name, value AS counter_value
FROM counters_collection;

-- These two give microseconds, as rocprofv3's do.
CREATE VIEW top_kernels AS
SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration,
       avg(duration) / 1e3 AS average,
       100.0 * sum(duration) / sum(sum(duration)) OVER () AS percentage
FROM kernels GROUP BY name ORDER BY total_duration DESC;

CREATE VIEW top AS
SELECT name, count(*) AS total_calls, sum(duration) / 1e3 AS total_duration,
       avg(duration) / 1e3 AS average,
       100.0 * sum(duration) / sum(sum(duration)) OVER () AS percentage
FROM (SELECT name, duration FROM kernels UNION ALL
      SELECT name, duration FROM memory_copies UNION ALL
      SELECT name, duration FROM regions)
GROUP BY name ORDER BY total_duration DESC;

-- Lets the planner choose among the indices.
PRAGMA analysis_limit = 1000;
ANALYZE;
COMMIT;
