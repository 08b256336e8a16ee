//! The Compare view: two sides of counts or recordings, and what has changed between them.

mod changes;
mod choices;
mod flame;
mod inputs;
mod interval;
mod items;
mod lines;
mod page;
mod profiles;
mod side;

pub use changes::Changes;
pub use choices::Choices;
pub use inputs::keep;
pub use page::ChangesPage;
