//! The parts that several pages use.

mod command;
mod crash;
mod file_drop;
pub mod folder;
mod inputs;
mod notice;
mod read;
mod same;
mod save;
mod table;
mod theme;
mod width;

pub use command::CommandLine;
pub use crash::report_crashes;
pub use file_drop::FileDrop;
pub use inputs::{Select, on_text};
pub use notice::{error, facts, info, or_error, warning, with_code};
pub use read::{read_bytes, read_text};
pub use same::Same;
pub use save::{save_file, save_url};
pub use table::{Column, Table};
pub use theme::ThemeButton;
pub use width::use_width;
