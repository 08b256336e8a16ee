#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
mod static_libc;

use std::process::ExitCode;

use clap::Parser;
use pmuscope::commands::Cli;
use pmuscope::terminal;

fn main() -> ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    static_libc::keep_to_own_services();
    match Cli::parse().run() {
        Ok(code) => code,
        Err(error) if terminal::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::tell("error", format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
