//! Times the making of a process's records from /proc, for `bench_collector`. Takes a process id,
//! and prints the microseconds a record with executable mappings only, and then with all.

use std::time::Instant;

use pmuscope::machine::Machine;
use pmuscope::recorder::Describer;
use pmuscope_shared::perfdata::Encoder;
use pmuscope_shared::perfdata::layout::field;

fn main() -> anyhow::Result<()> {
    let machine = Machine::this();
    let pid = std::env::args().nth(1).unwrap_or_default().parse()?;
    let encoder = Encoder {
        sample_type: field::IDENTIFIER | field::TID | field::TIME | field::CPU,
        id: 1,
    };
    for data in [false, true] {
        let mut describer = Describer::new(encoder, data);
        let mut out = Vec::new();
        let mut records = 0;
        let start = Instant::now();
        for _ in 0..2000 {
            out.clear();
            records += describer.process(&machine, pid, &mut out)?;
        }
        println!("{}", start.elapsed().as_secs_f64() * 1e6 / records as f64);
    }
    Ok(())
}
