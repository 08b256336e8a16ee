//! Metrics over pasted or collected counts, and the parts that show a formula.

mod comparison;
mod counts_input;
mod counts_page;
mod dependencies;
mod explanation;
mod formula;
mod kept_input;
mod listing;
mod outline;
mod over_time;
mod parameters;
mod pasted_runs;
mod row;
mod sheet_file;
mod sheet_page;
mod source;
mod top_down;
mod view;

pub use comparison::{FormulaChoices, use_compared_counts};
pub use counts_input::Input;
pub use counts_page::{CountsPage, input_notices};
pub use dependencies::dependency_graph;
pub use formula::formula;
pub use sheet_page::SheetPage;
pub use view::MetricsView;
