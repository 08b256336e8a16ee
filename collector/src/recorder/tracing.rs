//! The formats of tracepoints' records, in the form that a perf.data carries them. perf reads no
//! tracepoint without.

use anyhow::{Context, Result};
use pmuscope_shared::counters::Sysfs;

use crate::kernel::page_size;
use crate::machine::Machine;

const MAGIC_AND_VERSION: &[u8] = b"\x17\x08\x44tracing0.6\0";

/// The tracing data for `tracepoints`, each as `system:name`. Empty if there is none.
pub fn data<'a>(machine: &Machine, tracepoints: impl Iterator<Item = &'a str>) -> Result<Vec<u8>> {
    let mut tracepoints: Vec<_> = tracepoints
        .filter_map(|name| name.split_once(':'))
        .collect();
    tracepoints.sort();
    tracepoints.dedup();
    if tracepoints.is_empty() {
        return Ok(Vec::new());
    }
    let put_file = |out: &mut Vec<u8>, path: &str| {
        let path = format!("kernel/tracing/events/{path}");
        let text = machine
            .sys
            .read(&path)
            .with_context(|| format!("can't read /sys/{path}"))?
            + "\n";
        out.extend((text.len() as u64).to_le_bytes());
        out.extend(text.as_bytes());
        anyhow::Ok(())
    };
    let put_count = |out: &mut Vec<u8>, count: usize| out.extend((count as u32).to_le_bytes());

    let is_big_endian = 0;
    let mut out = [
        MAGIC_AND_VERSION,
        &[is_big_endian, size_of::<libc::c_long>() as u8],
    ]
    .concat();
    put_count(&mut out, page_size());
    for name in ["header_page", "header_event"] {
        out.extend(name.bytes().chain([0]));
        put_file(&mut out, name)?;
    }
    let ftrace_formats = 0;
    put_count(&mut out, ftrace_formats);
    let systems: Vec<_> = tracepoints.chunk_by(|a, b| a.0 == b.0).collect();
    put_count(&mut out, systems.len());
    for events in systems {
        out.extend(events[0].0.bytes().chain([0]));
        put_count(&mut out, events.len());
        events.iter().try_for_each(|(system, name)| {
            put_file(&mut out, &format!("{system}/{name}/format"))
        })?;
    }
    // The sizes of three parts that are left out: the kernel's symbols, its printk formats, and its
    // names of processes.
    out.extend([0; 4 + 4 + 8]);
    Ok(out)
}
