//! The tables of a rocpd database that say what each launch allocated. Ranges, copies and counters are left out.

use std::path::Path;

use rusqlite::{Connection, params};

use super::Profiled;
use super::options::Options;

const TABLES: &str = r#"
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = OFF;
    BEGIN;
    CREATE TABLE rocpd_info_agent_sim (id, type, logical_index, name, product_name, extdata);
    INSERT INTO rocpd_info_agent_sim VALUES (1, 'GPU', 1, 'gfx1151', 'Radeon 8060S Graphics (simulated)',
        '{"cu_count": 40, "wave_front_size": 32, "mem_banks": [{"width": 256, "mem_clk_max": 1000}]}');
    CREATE TABLE rocpd_info_kernel_symbol_sim (id PRIMARY KEY, display_name, kernel_name, arch_vgpr_count,
        accum_vgpr_count, sgpr_count, group_segment_size);
    CREATE TABLE rocpd_kernel_dispatch_sim (pid, agent_id, kernel_id, dispatch_id, start, "end", private_segment_size,
        group_segment_size, workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z);
"#;

pub fn write(path: &Path, options: &Options, profiled: &Profiled) -> rusqlite::Result<()> {
    let database = Connection::open(path)?;
    database.execute_batch(TABLES)?;
    let mut symbol =
        database.prepare("INSERT OR IGNORE INTO rocpd_info_kernel_symbol_sim VALUES (?, ?, ?, ?, 0, 128, ?)")?;
    let mut dispatch =
        database.prepare("INSERT INTO rocpd_kernel_dispatch_sim VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for row in super::output::rows(options, profiled) {
        let (kernel, block, grid) = (row.launch.kernel, row.launch.block, row.launch.grid_in_threads());
        let [kernel_id, id, start, end] = [row.kernel_id, row.id, row.span.start, row.span.end].map(u64::cast_signed);
        let vgprs = kernel.vgprs().next_multiple_of(8);
        symbol.execute(params![kernel_id, kernel.demangled(), kernel.mangled() + ".kd", vgprs, kernel.lds_bytes()])?;
        let (scratch, lds) = (kernel.scratch_bytes(), profiled.lds_bytes_of(kernel));
        dispatch.execute(params![
            profiled.pid,
            kernel_id,
            id,
            start,
            end,
            scratch,
            lds,
            block.0,
            block.1,
            block.2,
            grid.0,
            grid.1,
            grid.2
        ])?;
    }
    database.execute_batch("COMMIT")
}
