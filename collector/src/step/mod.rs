//! Branch stacks without the hardware. On a timer, a running thread is stopped with ptrace,
//! followed through its next taken branches, and let go. Between two such bursts the program is not
//! traced at all.

#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "x86_64")]
pub use x86_64::record;

/// The name of the event in a stepped recording.
pub const EVENT: &str = "cpu-clock:u";

/// What to record, and where to.
pub struct Job<'a> {
    pub target: &'a crate::target::Target,
    /// Stacks a second. Without it, as many as slow the program by less than a tenth.
    pub frequency: Option<u64>,
    /// Whether each sample gets its call chain too, by frame pointers.
    pub call_chains: bool,
    pub path: &'a std::path::Path,
    /// The recorder's command line.
    pub command: Vec<String>,
}

#[cfg(not(target_arch = "x86_64"))]
pub fn record(
    _: &crate::machine::Machine,
    _: &mut crate::target::Watch,
    _: Job,
) -> anyhow::Result<(crate::recorder::Summary, Option<u8>)> {
    anyhow::bail!(
        "--step works only on x86-64. `record -b` uses this machine's branch records, if it has them"
    )
}
