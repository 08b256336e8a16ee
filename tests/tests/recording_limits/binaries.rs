//! Binaries and symbols that unpack to too much.

use std::fs;

use tempfile::{NamedTempFile, TempDir};

use crate::programs::{build, table};
use crate::recordings::jump;
use crate::{recording, within};

#[test]
fn debug_sections_that_claim_a_gigabyte_cost_only_the_lines() {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &["-gz=zlib"]);
    let mut bytes = fs::read(&odds).unwrap();
    // A compressed section starts with the method, padding, its size and its alignment, and then
    // zlib's header.
    let is_header = |bytes: &[u8]| {
        bytes[..8] == 1_u64.to_le_bytes() && bytes[16..] == [1, 0, 0, 0, 0, 0, 0, 0, 0x78]
    };
    let at = bytes.windows(25).position(is_header).unwrap();
    bytes[at + 8..at + 16].copy_from_slice(&(1_u64 << 30).to_le_bytes());
    fs::write(&odds, bytes).unwrap();
    let file = recording(|recording| {
        recording.run(1, "/odds");
        recording.sample(1, &[jump(0, 8)]);
    });
    let output = within(32, &file)
        .args(["--show", "lines", "--binary"])
        .arg(&odds)
        .output()
        .unwrap();
    let warnings = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && warnings.contains("GiB, and the limit for them is 16 MiB"),
        "{warnings}"
    );
}

/// What a kernel function with this symbol is called.
fn shown(symbol: &str) -> String {
    const TEXT: u64 = 0xffff_ffff_8100_0000;
    let file = recording(|recording| {
        recording.boot(TEXT);
        recording.sample(
            1,
            &[pmuscope_shared::perfdata::Branch::new(
                TEXT + 0x110,
                TEXT + 0x100,
            )],
        );
    });
    let kallsyms = NamedTempFile::new().unwrap();
    fs::write(
        &kallsyms,
        format!("{TEXT:x} T _text\n{:x} T {symbol}\n", TEXT + 0x100),
    )
    .unwrap();
    let functions = table(
        within(32, &file).arg("--kallsyms").arg(kallsyms.path()),
        "functions",
    );
    functions[0]["function"].as_str().unwrap().into()
}

#[test]
fn a_symbol_that_doubles_at_each_step_stays_mangled() {
    let doubled = |steps: usize| {
        let step = |n: char| format!("S0_IS{n}_S{n}_E");
        "_Z1f1A1BIS_S_E".to_owned()
            + &('1'..='9')
                .chain('A'..='Z')
                .take(steps)
                .map(step)
                .collect::<String>()
    };
    assert_eq!(shown(&doubled(1)), "f(A, B<A, A>, B<B<A, A>, B<A, A> >)");
    assert_eq!(shown(&doubled(35)), doubled(35));
}

#[test]
fn a_symbol_that_nests_deeply_stays_mangled() {
    let pointers = |depth| format!("_Z1f{}i", "P".repeat(depth));
    assert_eq!(shown(&pointers(3)), "f(int***)");
    assert_eq!(shown(&pointers(100_000)), pointers(100_000));
}
