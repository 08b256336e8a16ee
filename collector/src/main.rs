#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
mod static_libc;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;
use pmuscope::commands::Cli;
use pmuscope::terminal;

fn main() -> ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    static_libc::keep_to_own_services();
    match Cli::parse().run() {
        Ok(code) => code,
        // Whoever reads our output has seen enough, as `head` does.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|e| e.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            terminal::tell("error", format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
