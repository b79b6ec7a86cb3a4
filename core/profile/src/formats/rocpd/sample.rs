//! A small rocpd database, for the tests of this crate and of the core.

use std::path::Path;

use rusqlite::Connection;

/// Adds one process's tables: two launches of `gemm`, and two instances of `counter` for each if it is named.
pub(crate) fn add_process(path: &Path, pid: u32, counter: &str) {
    let mut sql = format!(
        r#"CREATE TABLE rocpd_info_process_p{pid} (environment);
        INSERT INTO rocpd_info_process_p{pid} VALUES ('HF_TOKEN=PLANTED-token');
        CREATE TABLE rocpd_info_agent_p{pid} (id, type, logical_index, name, product_name, extdata);
        INSERT INTO rocpd_info_agent_p{pid} VALUES (0, 'CPU', 0, 'Ryzen', '', '{{}}'),
            (7, 'GPU', 2, 'gfx942', 'MI300X', '{{"cu_count": 304, "hive_id": 18446744073709551615}}');
        CREATE TABLE rocpd_info_kernel_symbol_p{pid} (id, kernel_name, display_name, arch_vgpr_count,
            accum_vgpr_count, sgpr_count, group_segment_size);
        INSERT INTO rocpd_info_kernel_symbol_p{pid} VALUES (3, '_Z4gemmv.kd', NULL, 128, 64, 32, 1024),
            (4, 'idle.kd', 'idle', 4, 4, 16, 0);
        CREATE TABLE rocpd_kernel_dispatch_p{pid} (pid, agent_id, kernel_id, dispatch_id, start, "end",
            private_segment_size, group_segment_size, workgroup_size_x, workgroup_size_y, workgroup_size_z,
            grid_size_x, grid_size_y, grid_size_z, event_id);
        INSERT INTO rocpd_kernel_dispatch_p{pid} VALUES ({pid}, 7, 3, 2, 500, 700, 0, 4096, 64, 1, 1, 640, 2, 1, 12),
            ({pid}, 7, 3, 1, 100, 400, 0, 4096, 64, 1, 1, 640, 2, 1, 11);
        CREATE TABLE rocpd_info_pmc_p{pid} (id, name);
        INSERT INTO rocpd_info_pmc_p{pid} VALUES (1, 'NEVER_READ'), (2, '{counter}');
        CREATE TABLE rocpd_pmc_event_p{pid} (event_id, pmc_id, value, sample_id);
        CREATE VIEW IF NOT EXISTS rocpd_kernel_dispatch AS SELECT no_such_function();"#
    );
    if !counter.is_empty() {
        let rows = "(11, 2, 1.0, NULL), (12, 2, 10.0, NULL), (11, 2, 2.0, NULL), (12, 2, 20, NULL), (12, 2, 999.0, 5)";
        sql += &format!("INSERT INTO rocpd_pmc_event_p{pid} VALUES {rows};");
    }
    Connection::open(path).unwrap().execute_batch(&format!("PRAGMA synchronous = OFF; {sql}")).unwrap();
}
