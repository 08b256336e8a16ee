//! What the page and its worker say to each other. A message is an array: one of these as JSON,
//! then any files.

use pmuscope_shared::address::{ModuleId, Spot};
use pmuscope_shared::compare::{Basis, ChangeFlame, Comparison};
use pmuscope_shared::export::{ExportFormat, StackExport, StackFormat};
use pmuscope_shared::profile::{EventChoice, PassOptions, Summary};
use pmuscope_shared::report::AnyView;
use pmuscope_shared::report::stacks::{FunctionKey, Timeline, TreeOptions};
use pmuscope_shared::session::Filter;
use pmuscope_shared::why::Diagnosis;
use serde::{Deserialize, Serialize};

/// The page's questions. Each is answered with the type that it names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Reads the message's files: [`Opened`].
    Open(Options),
    /// A `Table` of a module or of all, with at most so many rows.
    Table(AnyView, Option<ModuleId>, usize),
    /// The whole of a table as a CSV file: a `String`.
    Csv(AnyView, Option<ModuleId>),
    /// The `EventWeights` of lines, or else of functions, in a module or in all, and at most so
    /// many.
    Weights(bool, Option<ModuleId>, usize),
    /// A `CallTree`.
    Tree(TreeOptions),
    /// A function's `Calls`.
    Calls(FunctionKey),
    /// The call stacks as a file: a [`Download`].
    Stacks(StackFormat, StackExport),
    /// A module's `Vec<BranchArc>`.
    Arcs(ModuleId),
    /// The `Annotated` function at a spot, or without one the hottest in a module or in all.
    Function(Option<Spot>, Option<ModuleId>),
    /// The graph of the function at a spot, with blocks folded below a share of the hottest:
    /// `Option<Picture>`.
    Graph(Spot, f64),
    /// A [`SourceText`].
    Source(SourceRequest),
    /// A module's `Export`.
    Export(ExportFormat, Option<ModuleId>),
    /// The `Recipe` for a module's export under this file name.
    Recipe(ExportFormat, ModuleId, String),
    /// Reads the message's files as the two sides of a comparison: [`OpenedSides`].
    OpenSides([SideFiles; 2], Filter),
    /// What has changed between them: [`Compared`].
    Changes(Basis),
    /// Their differential flame graph: a `String`.
    ChangeSvg(Basis),
    /// The text of these lines of these files, in the source of a side: `Vec<Option<String>>`.
    Lines(usize, Vec<(String, u32)>),
}

/// How many of the message's files are a side's recordings, and how many others follow those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SideFiles {
    pub name: String,
    pub recordings: usize,
    pub others: usize,
}

/// What the two sides can be filtered by.
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenedSides {
    /// The busiest first.
    pub processes: Vec<String>,
    pub events: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Compared {
    pub comparison: Comparison,
    /// The comparison's own JSON leaves it out.
    pub flame: ChangeFlame,
    /// How many functions, timed functions and branches there were before the lists were cut.
    pub totals: [usize; 3],
}

/// A source file of a module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceRequest {
    pub module: ModuleId,
    /// As the debug information has it.
    pub path: String,
    /// The index of the candidate that the user has chosen, whatever speaks against it.
    pub chosen: Option<usize>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum SourceText {
    Found(String),
    Absent,
    /// The names of the user's files that may be it.
    Ambiguous(Vec<String>),
    /// The user's file of this name is not what was compiled. `is_certain` if its checksum tells,
    /// and not only its time.
    Edited {
        name: String,
        is_certain: bool,
    },
}

/// A file that the worker has made.
#[derive(Debug, Serialize, Deserialize)]
pub struct Download {
    /// It is valid until the worker makes another.
    pub url: String,
    /// What a reader of the file should know.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub pass: PassOptions,
    /// The event to show, if the recording has it.
    pub event: Option<String>,
    /// Use binaries of another build.
    pub force: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub svg: String,
    pub dot: String,
    pub omissions: Option<String>,
    pub has_predictions: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// Messages that are sent before this are lost.
    Ready,
    /// The share of the files that has been read.
    Progress(f64),
    /// To the request with this number. The answer's JSON follows in the message.
    Answer(u32, Result<(), String>),
    Panicked(String),
}

/// What the page needs to know of a profile before it asks for more.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub summary: Summary,
    /// The name of each module, and its path.
    pub modules: Vec<String>,
    pub module_paths: Vec<String>,
    /// Of a result of `why`: its findings, and its counts as a stored run.
    pub diagnosis: Option<Diagnosis>,
    pub counts: Option<Vec<u8>>,
    /// Whether it has more than one event of its own.
    pub has_several_events: bool,
    /// The module that an export is of, unless the user chooses.
    pub main_module: Option<ModuleId>,
    pub has_binaries: bool,

    /// Whether any event has branch stacks that are not call stacks.
    pub has_branch_stacks: bool,
    /// Whether the event that is shown has call stacks.
    pub has_call_stacks: bool,
    /// Whether the samples tell their CPUs.
    pub has_cpus: bool,
    pub events: Vec<EventChoice>,
    /// The name of the one that is shown.
    pub event: String,
    pub timeline: Timeline,
    /// Titles and values.
    pub facts: Vec<(String, String)>,
    pub branch_notes: Vec<String>,
    pub stack_notes: Vec<String>,
    /// On the weight that has no function name.
    pub name_notes: Vec<String>,
    pub remarks: Vec<Remark>,
    pub files: Vec<FileUse>,
    /// That of each module.
    pub build_ids: Vec<Option<String>>,
    pub lacking: Vec<Fetchable>,
}

/// What one of the user's files or folders is used for.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FileUse {
    pub name: String,
    pub purpose: String,
    pub is_used: bool,
    /// Those of its files among the ones that were opened.
    pub indexes: Vec<usize>,
}

/// A file of a module that debuginfod may have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fetchable {
    pub module: ModuleId,
    /// What follows the build id in its URL.
    pub route: String,
    pub name: String,
}

/// Why a file is not used, or is less than it seems.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub text: String,
    /// Whether [`Options::force`] would have the file used.
    pub can_force: bool,
}

impl From<String> for Remark {
    fn from(text: String) -> Self {
        Remark {
            text,
            can_force: false,
        }
    }
}
