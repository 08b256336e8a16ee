//! Finding the files that a recording names.
