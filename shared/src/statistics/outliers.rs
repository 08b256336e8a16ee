//! Values that lie far from the others.

/// With fewer values, the median says too little.
const MIN_VALUES: usize = 5;
/// In median absolute deviations. Normal noise passes this once in ten billion values, so ordinary
/// skew is not reported.
const MAX_DEVIATIONS: f64 = 10.0;
/// As a share of the median. Where the others agree to four digits, a smaller distance is harmless.
const MIN_DISTANCE: f64 = 0.1;

/// How many of `values` are outliers.
pub(crate) fn outliers(values: &[f64]) -> usize {
    if values.len() < MIN_VALUES {
        return 0;
    }
    let middle = median(values.to_vec());
    let distances: Vec<f64> = values.iter().map(|value| (value - middle).abs()).collect();
    let limit = (MAX_DEVIATIONS * median(distances.clone())).max(MIN_DISTANCE * middle.abs());
    distances.iter().filter(|&&it| it > limit).count()
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
