//! pmuscope's pages. They only show: every value comes from `pmuscope_shared`.
