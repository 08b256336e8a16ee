//! The parts that several pages use.

mod column;
mod command;
mod file_drop;
mod inputs;
mod notice;
mod same;
mod save;
mod table;
mod theme;
mod width;

pub use column::Column;
pub use command::CommandLine;
pub use file_drop::FileDrop;
pub use inputs::{Select, on_text};
pub use notice::{error, facts, info, or_error, warning};
pub use same::Same;
pub use save::save_file;
pub use table::Table;
pub use theme::ThemeButton;
pub use width::use_width;
