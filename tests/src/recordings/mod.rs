//! Made-up recordings, for tests and benchmarks.
