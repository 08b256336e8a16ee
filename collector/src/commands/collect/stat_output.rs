//! The flags of `stat` that choose what is printed, and where.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pmuscope_shared::run;

use super::counts::{OwnFormats, Style};
use super::perf_formats::{Dialect, PerfFormats};
use super::report::Printer;
use crate::commands::Format;
use crate::counting::Counting;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to print the counts. Unlike perf's, they go to standard output; with json, -x or -j, the
    /// command's own output goes to standard error
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Print perf's fields, with SEP between them
    #[arg(short = 'x', long, value_name = "SEP", conflicts_with = "format", value_parser = separator)]
    field_separator: Option<String>,
    /// Print perf's JSON, an object on each line
    #[arg(short, long, conflicts_with_all = ["format", "field_separator"])]
    json_output: bool,
    /// Print the metrics without the counts [default with --topdown and no -e]
    #[arg(long)]
    metric_only: bool,
    /// Print no results
    #[arg(short, long)]
    quiet: bool,
    /// Save the run, which the web app, `eval` and `upload` take. Unlike perf's, the file is not
    /// text, unless -x, -j or --append is given
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add perf's text to the file of -o. `eval` and the web app keep its runs apart
    #[arg(long, requires = "output", conflicts_with = "format")]
    append: bool,
}

fn separator(text: &str) -> Result<String, &'static str> {
    match text {
        "" => Err("give the text that goes between the fields, such as a comma"),
        "\\t" => Ok("\t".into()),
        _ => Ok(text.into()),
    }
}

impl OutputArgs {
    fn dialect(&self) -> Option<Dialect> {
        match &self.field_separator {
            Some(separator) => Some(Dialect::Separated(separator.clone())),
            None if self.json_output => Some(Dialect::JsonLines),
            None => self.append.then_some(Dialect::Text),
        }
    }

    /// The file to save the run in.
    pub fn run_path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|_| self.dialect().is_none())
    }

    /// Whether standard output is for a program to read, so that nothing else may go there.
    pub fn needs_stdout(&self) -> bool {
        self.format == Format::Json || (self.dialect().is_some() && self.output.is_none())
    }

    /// `is_tree_only` tells that only the top-down tree was asked for, and `sheet` where its
    /// formulas came from.
    pub fn printer(
        &self,
        counting: &Counting,
        is_tree_only: bool,
        sheet: Option<&Path>,
    ) -> Result<Option<Box<dyn Printer>>> {
        let Some(dialect) = self.dialect() else {
            let style = Style {
                format: self.format,
                counts: !(self.metric_only || is_tree_only),
                sheet: sheet.map(|path| path.to_string_lossy().into_owned()),
            };
            return Ok((!self.quiet).then(|| Box::new(OwnFormats::new(counting, style)) as _));
        };

        let file = self.output.as_deref().map(|path| {
            open_text(path, self.append).with_context(|| format!("can't write {}", path.display()))
        });
        let file = file.transpose()?;
        if self.quiet && file.is_none() {
            return Ok(None);
        }
        let printer = PerfFormats::new(counting, dialect, !self.metric_only, file);
        Ok(Some(Box::new(printer)))
    }
}

fn open_text(path: &Path, append: bool) -> Result<File> {
    if !append {
        return Ok(File::create(path)?);
    }
    let mut file = File::options()
        .create(true)
        .read(true)
        .append(true)
        .open(path)?;
    if file.metadata()?.is_file() {
        let mut start = Vec::new();
        file.rewind()?;
        (&file).take(64).read_to_end(&mut start)?;
        ensure!(
            !run::is_run(&start),
            "it holds a saved run, which text would damage: give --append another file"
        );
    }
    Ok(file)
}
