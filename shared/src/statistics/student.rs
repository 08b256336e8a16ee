//! Critical values of Student's t distribution.

use std::f64::consts::FRAC_PI_2;

/// More degrees of freedom change a critical value by less than a part in a hundred.
const MAX_FREEDOM: f64 = 1000.0;

/// The size that t exceeds, in either direction, with the probability `risk`. `freedom` is rounded
/// down, which errs towards a wider interval.
pub(super) fn critical_value(risk: f64, freedom: f64) -> f64 {
    let freedom = (freedom + 1e-9).clamp(1.0, MAX_FREEDOM) as u32;

    // The search is for the angle whose tangent is t over the root of the freedom.
    let mut low = 0.0;
    let mut high = FRAC_PI_2;
    for _ in 0..44 {
        let angle = (low + high) / 2.0;
        if probability_within(angle, freedom) < 1.0 - risk {
            low = angle;
        } else {
            high = angle;
        }
    }
    high.tan() * f64::from(freedom).sqrt()
}

/// The probability that t lies within ± √freedom · tan(angle). For whole degrees of freedom it is a
/// finite series in the angle's cosine (Abramowitz and Stegun, 26.7.3 and 26.7.4).
fn probability_within(angle: f64, freedom: u32) -> f64 {
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;

    let mut sum = 0.0;
    let mut term = if is_odd { cosine } else { 1.0 };
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cosine * cosine * f64::from(power + 1) / f64::from(power + 2);
    }

    if is_odd {
        (angle + sine * sum) / FRAC_PI_2
    } else {
        sine * sum
    }
}

#[cfg(test)]
mod tests {
    use super::critical_value;

    #[test]
    fn critical_values_are_those_of_the_tables() {
        for (risk, freedom, expected) in [
            (0.05, 1.0, 12.706),
            (0.05, 2.0, 4.303),
            (0.05, 9.0, 2.262),
            (0.05, 30.0, 2.042),
            (0.05, f64::INFINITY, 1.962),
            (0.001, 5.0, 6.869),
            (0.001, 18.0, 3.922),
        ] {
            let found = critical_value(risk, freedom);
            assert!((found - expected).abs() < 1e-3, "{freedom}: {found}");
        }
    }
}
