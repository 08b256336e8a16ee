//! CPUs that go offline while they are counted.

use super::*;

/// Takes CPU 1 offline after the first interval and brings it back after the second.
struct Unplugging<'a> {
    stage: &'a Stage,
    stopper: crate::target::Stopper,
    collected: Collected,
}

impl Sink for Unplugging<'_> {
    fn begin(&mut self, header: &Header) -> anyhow::Result<()> {
        self.collected.begin(header)
    }

    fn interval(&mut self, header: &Header, interval: &Interval) -> anyhow::Result<()> {
        self.collected.interval(header, interval)?;
        match self.collected.counts.rows.len() / header.scopes.len() {
            1 => self.stage.set_online(1, false),
            2 => self.stage.set_online(1, true),
            3 => self.stopper.stop(),
            _ => {}
        }
        Ok(())
    }
}

#[test]
fn a_cpu_adds_nothing_while_it_is_offline_and_is_counted_again_when_it_is_back() {
    for events in ["{r0,r1}", "r0,r1"] {
        let stage = with_core(Rules::default());
        let (mut watch, stopper) = Watch::new(None).unwrap();
        let mut sink = Unplugging {
            stage: &stage,
            stopper,
            collected: Collected::default(),
        };
        let request = Request {
            events,
            grouping: Some(Grouping::All),
            cpus: Some(vec![0, 1]),
            ..Request::default()
        };
        let run = |counting: &mut Counting| {
            counting.header.interval_ms = Some(1);
            counting.run(&mut watch, &mut sink)
        };
        request.plan(&stage, run).unwrap();

        let cells = sink.collected.cells();
        assert_eq!(
            cells[..4],
            ["r0 2 1", "r1 4 1", "r0 1 1", "r1 2 1"],
            "{events}"
        );
        assert_eq!(cells[6..], ["r0 2 1", "r1 4 1"], "{events}");
        // Nobody knows how long the CPU had been back before it was counted again.
        let on_return = sink.collected.counts.rows[2].counts[0];
        assert!(
            on_return.is_estimate() && on_return.value() >= Some(2e6),
            "{on_return:?}"
        );
    }
}
