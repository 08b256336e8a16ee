//! The examples at the end of each command's `--help`.

use clap::Command;

/// What each example does, and its command line. An example is shown in the help of the command
/// that it starts with, so a new command needs only its rows here.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &str)] = &[
    ("Find out where a program's time goes", "why -- ./program input"),
    ("Watch a running process for 30 seconds", "why -p 1234 --duration 30"),
    ("Open the result in the browser", "why --open -- ./program input"),

    ("Count the default events", "stat -- ./program"),
    ("Show two levels of the top-down tree", "stat --topdown=2 -- ./program"),
    ("Print a process's counts every second", "stat -e task-clock,page-faults -I 1000 -p 1234"),
    ("Save ten repeats for `compare`", "stat -r 10 -o before.pmurun -- ./program"),

    ("Sample call stacks, even without frame pointers", "record --call-graph dwarf -- ./program"),
    ("Record where the program waits, too", "record --off-cpu -- ./program"),
    ("Sample the whole machine for ten seconds", "record -g -a --duration 10"),
    ("Record branch stacks on a machine without LBR", "record --step -- ./program"),

    ("List the hottest functions of perf.data", "report"),
    ("Choose the tables", "report --show tree,lines,threads"),
    ("Show one function's callers, callees, lines and instructions", "report --function parse"),
    ("Show where the program waited, after `record --off-cpu`", "report -e off-cpu --show tree"),
    ("Draw a flame graph", "report --format svg > flame.svg"),
    ("Open the recording in the browser", "report --open"),
    ("Draw a week of a service, from a server's runs", "report --server URL --label service=api --since 7d --format svg > week.svg"),

    ("List the hot functions and loops", "branches perf.data --show functions,loops"),
    ("Draw a control-flow graph", "branches perf.data --function parse --format svg > parse.svg"),
    ("Export a profile for BOLT", "branches perf.data --format bolt > program.bolt"),

    ("Benchmark two commands and name the functions that changed", "compare -c './old input' -c './new input' --profile"),
    ("Fail if the CPU time rose by more than 5%", "compare before.pmurun after.pmurun --fail-if 'task-clock>5%'"),
    ("Draw a differential flame graph", "compare old.data new.data --format svg > change.svg"),
    ("Compare stored runs for a pull request", "compare --before-label commit=1a2b --after-label commit=3c4d --format markdown"),
    ("Compare a service's last two days with the five before", "compare --server URL --label service=api --since 7d --split 2d --per-second"),

    ("Add the binaries and their source files to a recording", "pack perf.data --source"),

    ("Search this CPU's events and metrics", "list branch mispredicted"),
    ("Look up a raw event code on another CPU", "list --cpu skylake r20c4"),

    ("Compute every metric that the counts allow", "eval counts.txt --cpu icelake"),
    ("Trace one metric to its counts", "eval counts.txt --cpu icelake --explain tma_retiring"),

    ("Show the top three levels of one CPU's tree", "sheet TMA_Metrics.csv --cpu SPR --levels 1-3"),

    ("Encode events for this machine", "encode cycles:u page-faults"),
    ("Encode an event for another CPU", "encode --cpu sapphirerapids 'cpu/UOPS_EXECUTED.CORE,cmask=1/'"),

    ("List the CPUs in the catalog", "catalog info --cpus"),
    ("Download the kernel's event data", "catalog update"),
    ("Take the event data from a kernel tree", "catalog update ~/linux"),
    ("Write a catalog of x86 CPUs only", "catalog build ~/linux --arch x86 --output x86.catalog"),
    ("Check the formulas of a catalog file", "catalog check --catalog x86.catalog"),

    ("Show what this machine can measure", "doctor"),
    ("Check that its hardware counters count correctly", "doctor --verify"),

    ("Serve the web app on the loopback address", "serve"),
    ("Choose the port and the folder for stored runs", "serve --listen 8000 --data runs"),
    ("Keep 30 days of runs in a bucket", "serve --listen 0.0.0.0:7687 --store s3://perf/prod --keep 30d"),

    ("Measure this host for a server, whose upload token is in a file", "agent --server URL --token-file upload-token --label service=api"),
    ("Measure each Docker container apart", "agent --server URL -G 'system.slice/docker-*'"),

    ("List a service's runs of the last day", "runs list --server URL --label service=api --since 24h"),
    ("Download its newest recording", "runs get --server URL --label service=api --kind recording -n 1"),
    ("Keep a release's runs for good", "runs pin --server URL --label build=1.4"),
    ("Let retention have them again", "runs unpin --server URL --label build=1.4"),
    ("Delete the runs of an experiment", "runs delete --server URL --label env=test"),

    ("Send a recording to the URL that `serve` printed", "upload perf.data URL --label service=web"),

    ("Install the completions for bash", "completions bash > ~/.local/share/bash-completion/completions/pmuscope"),
];

/// Adds the examples to the help of a top-level command and of its subcommands.
pub fn add(command: Command) -> Command {
    add_below("", command)
}

/// `parents` is the names of the enclosing commands, each followed by a space.
fn add_below(parents: &str, command: Command) -> Command {
    let prefix = format!("{parents}{} ", command.get_name());
    let command = command.mut_subcommands(|inner| add_below(&prefix, inner));

    let examples: Vec<String> = EXAMPLES
        .iter()
        .filter(|(_, line)| format!("{line} ").starts_with(&prefix))
        .map(|(purpose, line)| format!("  # {purpose}\n  pmuscope {line}"))
        .collect();
    if examples.is_empty() {
        return command;
    }

    let mut help = format!("Examples:\n{}", examples.join("\n\n"));
    if let Some(own_text) = command.get_after_help() {
        help += &format!("\n\n{own_text}");
    }
    command.after_help(help)
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::EXAMPLES;
    use crate::commands::Cli;

    /// Parses a command line as a shell would pass it on, without its redirection.
    fn assert_parses(line: &str) {
        let words = shlex::split(line).unwrap_or_else(|| panic!("{line}: a quote is not closed"));
        let arguments = words.into_iter().take_while(|word| word != ">");
        if let Err(error) = Cli::try_parse_from(arguments) {
            panic!("{line}\n{error}");
        }
    }

    #[test]
    fn every_example_parses() {
        for (_, line) in EXAMPLES {
            assert_parses(&format!("pmuscope {line}"));
        }
    }

    #[test]
    fn every_command_s_help_has_an_example_of_that_command() {
        for command in Cli::command().get_subcommands_mut() {
            if command.is_hide_set() {
                continue;
            }
            let example = format!("\n  pmuscope {}", command.get_name());
            let help = command.render_long_help().to_string();
            assert!(help.contains(&example), "add a row to EXAMPLES:\n{help}");
        }
    }

    #[test]
    fn a_subcommand_s_help_has_only_its_own_examples() {
        let help = Cli::try_parse_from(["pmuscope", "catalog", "info", "--help"])
            .err()
            .expect("help is reported as an error")
            .to_string();
        assert!(help.contains("pmuscope catalog info --cpus"), "{help}");
        assert!(!help.contains("pmuscope catalog update"), "{help}");
    }

    #[test]
    fn the_equivalents_of_other_tools_commands_parse() {
        let page = include_str!("../../../docs/other-tools.md");
        let code_spans = page.split('`').skip(1).step_by(2);
        let lines: Vec<&str> = code_spans
            .filter(|span| span.starts_with("pmuscope "))
            .collect();
        assert!(lines.len() > 20, "{lines:?}");
        for line in lines {
            assert_parses(line);
        }
    }
}
