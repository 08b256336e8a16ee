//! Programs and libraries: their symbols, source lines and instructions.
