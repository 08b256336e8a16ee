//! Reads the output of perf stat.
