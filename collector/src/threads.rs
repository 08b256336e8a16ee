//! Work on all cores.

/// Calls `work` on a thread for each core, with a stretch of `items` each, and gives the results in
/// order. The stretches are fixed, so a sum of the results does not depend on which thread ends
/// first.
pub fn share_out<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let shares = items.chunks(items.len().div_ceil(cores).max(1));
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(shares.map(|share| scope.spawn(|| work(share))));
        let results = threads.into_iter().map(|thread| {
            let result = thread.join();
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        results.collect()
    })
}
