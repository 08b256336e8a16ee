//! The two commands of `--command`, as programs to start.

use std::io;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::target::check_program;

/// With one of these, a command means something else to a shell than its words do.
const SHELL_CHARACTERS: &str = "|&;<>()$`*?[~#\n";

pub struct Commands {
    words: [Vec<String>; 2],
    shows_output: bool,
    /// Whether they run under `sh -c`.
    pub use_shell: bool,
}

impl Commands {
    /// A shell's start would be measured with each run, so there is none unless a command needs it.
    /// Then both get one, to be alike.
    pub fn new(typed: [&str; 2], shows_output: bool) -> Result<Self> {
        let use_shell = typed.into_iter().any(needs_shell);
        let words = |typed: &str| {
            let words = match use_shell {
                true => vec!["sh".into(), "-c".into(), typed.into()],
                false => shlex::split(typed)
                    .with_context(|| format!("a quote is not closed in `{typed}`"))?,
            };
            ensure!(!typed.trim().is_empty(), "a command is empty");
            check_program(words[0].as_ref(), true)?;
            Ok(words)
        };
        Ok(Commands {
            words: [words(typed[0])?, words(typed[1])?],
            shows_output,
            use_shell,
        })
    }

    /// `side` is 0 for before.
    pub fn command(&self, side: usize) -> Command {
        let mut command = Command::new(&self.words[side][0]);
        command.args(&self.words[side][1..]).stdin(Stdio::null());
        if self.shows_output {
            command.stdout(io::stderr());
        } else {
            command.stdout(Stdio::null()).stderr(Stdio::null());
        }
        command
    }
}

fn needs_shell(typed: &str) -> bool {
    let mut quote = None;
    let mut characters = typed.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (Some(_), '$' | '`') => return true,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, _) if SHELL_CHARACTERS.contains(character) => return true,
            (None, _) => {}
        }
    }
    // A first word such as `THREADS=4` sets a variable.
    let first = typed.split_whitespace().next().unwrap_or_default();
    first
        .split_once('=')
        .is_some_and(|(name, _)| !name.contains('/'))
}

#[cfg(test)]
mod tests {
    use super::needs_shell;

    #[test]
    fn only_what_a_shell_would_change_needs_one() {
        for plain in [
            "./app --size=4 in.txt",
            "python3 -c 'print(1); f(*a)'",
            r#"grep "a|b" x\&y"#,
        ] {
            assert!(!needs_shell(plain), "{plain}");
        }
        for scripted in [
            "a | b",
            "app < in",
            "N=4 app",
            "ls *.c",
            r#"echo "$HOME""#,
            "~/app",
        ] {
            assert!(needs_shell(scripted), "{scripted}");
        }
    }
}
