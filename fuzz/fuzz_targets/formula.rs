//! Formulas, one a line, of the metrics a, b, c and d, down to their explanations.

#![no_main]

use pmuscope_shared::metric::{Analysis, Definition, Facts, Graph};
use pmuscope_shared::perfstat;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let definition = |(name, formula): (&str, &str)| Definition {
        name: name.into(),
        formula: formula.into(),
        threshold: formula.into(),
        ..Definition::default()
    };
    let graph = Graph::new(
        ["a", "b", "c", "d"]
            .into_iter()
            .zip(text.lines())
            .map(definition)
            .collect(),
        None,
    );
    let metrics: Vec<_> = graph.metrics().collect();
    graph.needs(&metrics, &Facts::NONE);
    let counts = perfstat::parse("3,,x,9,50.00\n0,,y,9,100.00\n4,,x,9,50.00")
        .unwrap()
        .remove(0)
        .counts;
    let (analysis, row) = (Analysis::new(graph.into(), &counts), &counts.rows[0]);
    let values = analysis.evaluate(row);
    for id in metrics {
        let report = analysis.report(id, row, &values);
        assert_eq!(
            report.value.is_some_and(f64::is_finite),
            report.missing.is_empty()
        );
        analysis.explain(id, row, &values);
    }
});
