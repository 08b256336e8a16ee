//! The part of the address axis that is shown.

/// No closer than a few instructions.
const LEAST_SIZE: u64 = 32;

/// A range of addresses. The kernel's are too large for a float, so only distances ever become one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub start: u64,
    pub size: u64,
}

impl Window {
    /// The window that has `low` and `high` with a margin on each side.
    pub fn around(low: u64, high: u64) -> Self {
        let margin = ((high - low) / 25).max(LEAST_SIZE / 2);
        let start = low.saturating_sub(margin);
        Window {
            start,
            size: high.saturating_add(margin) - start,
        }
    }

    /// Where `address` is, from 0 at the left edge to 1 at the right.
    pub fn position(self, address: u64) -> f64 {
        (i128::from(address) - i128::from(self.start)) as f64 / self.size as f64
    }

    /// What lies between two positions, moved and cut to stay within `whole`.
    pub fn part(self, left: f64, right: f64, whole: Window) -> Self {
        let size = (((right - left) * self.size as f64) as u64)
            .max(LEAST_SIZE)
            .min(whole.size);
        let middle = i128::from(self.start) + ((left + right) / 2.0 * self.size as f64) as i128;
        let start = (middle - i128::from(size / 2)).clamp(
            whole.start.into(),
            (whole.start + (whole.size - size)).into(),
        );
        Window {
            start: start as u64,
            size,
        }
    }

    /// Round addresses to label: three to six of them.
    pub fn ticks(self) -> impl Iterator<Item = u64> {
        let step = (self.size / 6).max(1).next_power_of_two();
        std::iter::successors(self.start.checked_next_multiple_of(step), move |tick| {
            tick.checked_add(step)
        })
        .take_while(move |tick| tick - self.start <= self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zooming_keeps_kernel_addresses_exact_and_stays_inside() {
        let whole = Window {
            start: 0xffff_ffff_8100_0001,
            size: 0x1000,
        };
        let half = whole.part(0.5, 1.0, whole);
        assert_eq!(
            half,
            Window {
                start: 0xffff_ffff_8100_0801,
                size: 0x800
            }
        );
        assert_eq!(half.position(0xffff_ffff_8100_0c01), 0.5);
        assert_eq!(half.part(0.5, 1.5, whole), half);
        assert_eq!(half.part(-4.0, 4.0, whole), whole);
        assert_eq!(
            half.ticks().map(|tick| tick & 0xffff).collect::<Vec<_>>(),
            [0xa00, 0xc00, 0xe00, 0x1000]
        );
    }
}
