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
mod stored;

pub use changes::Changes;
pub use choices::Choices;
pub use inputs::keep;
pub use page::ChangesPage;

/// The address of the comparison of the stored runs that two queries of the API find.
pub fn stored_runs_href(queries: [String; 2], per_second: bool) -> String {
    let [before, after] = queries.map(|query| [format!("{}{query}", stored::RUNS)]);
    let mut choices = choices::Choices::between(&before, &after);
    choices.per = per_second.then_some(choices::Per::Second);
    crate::route::Route::Changes.href_with(&choices)
}
