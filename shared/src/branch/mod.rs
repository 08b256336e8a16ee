//! Branch edges and ranges, summed from the branch stacks of a recording.
