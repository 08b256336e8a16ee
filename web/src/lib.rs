//! pmuscope's pages. They only show: every value comes from `pmuscope_shared`.

pub mod app;
pub mod catalog;
pub mod catalog_pages;
pub mod compare;
pub mod home;
pub mod metrics;
pub mod recording;
pub mod route;
pub mod runs;
pub mod scroll;
mod trends;
pub mod widgets;
