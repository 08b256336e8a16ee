//! The mean and the variance of some values.

/// Above this F ratio, batches differ by more than the noise within each explains.
const MAX_F_RATIO: f64 = 4.0;

/// How many values there were, their mean, and how they scatter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    count: usize,
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut moments = Moments::default();
        for value in values {
            moments.add(value);
        }
        moments
    }

    /// Those of `count` values of which only the mean and its standard error are known.
    pub fn of_mean(count: usize, mean: f64, standard_error: f64) -> Self {
        let n = count as f64;
        Moments {
            count,
            mean,
            squares: standard_error.powi(2) * n * (n - 1.0),
        }
    }

    /// Adds a value by Welford's method, which loses no digits on large counts that barely vary.
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let distance = value - self.mean;
        self.mean += distance / self.count as f64;
        self.squares += distance * (value - self.mean);
    }

    /// The same values with zeros added, up to `count` in all.
    pub(crate) fn padded(self, count: usize) -> Self {
        self.merged(Moments::of_mean(count - self.count, 0.0, 0.0))
    }

    fn merged(self, other: Moments) -> Self {
        if self.count == 0 {
            return other;
        }
        let count = self.count + other.count;
        let distance = other.mean - self.mean;
        let weight = other.count as f64 / count as f64;
        Moments {
            count,
            mean: self.mean + distance * weight,
            squares: self.squares + other.squares + distance.powi(2) * self.count as f64 * weight,
        }
    }

    /// The moments of several batches of repeats, such as runs that were made on different days.
    /// If the batches disagree, their repeats are not independent: each batch then counts as one
    /// value, and the flag is set.
    pub(crate) fn of_batches(batches: &[Moments]) -> (Moments, bool) {
        let batches = || batches.iter().copied().filter(|batch| batch.count > 0);
        let all = batches().fold(Moments::default(), Moments::merged);
        let means = Moments::of(batches().map(|batch| batch.mean));
        if means.count < 2 || all.count == means.count {
            return (all, false);
        }

        let within: f64 = batches().map(|batch| batch.squares).sum();
        let variance_within = within / (all.count - means.count) as f64;
        let variance_between = (all.squares - within) / (means.count - 1) as f64;
        if variance_between > MAX_F_RATIO * variance_within {
            (means, true)
        } else {
            (all, false)
        }
    }

    pub fn count(self) -> usize {
        self.count
    }

    /// `None` if there are no values.
    pub fn mean(self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// The variance of one value. `None` for fewer than two.
    pub fn variance(self) -> Option<f64> {
        (self.count > 1).then(|| self.squares.max(0.0) / (self.count - 1) as f64)
    }

    /// The standard error of the mean, as a share of the mean. This is the `+-` of `perf stat -r`.
    pub fn spread(self) -> Option<f64> {
        let error = (self.variance()? / self.count as f64).sqrt();
        let spread = if error == 0.0 {
            0.0
        } else {
            error / self.mean.abs()
        };
        Some(spread).filter(|spread| spread.is_finite())
    }
}
