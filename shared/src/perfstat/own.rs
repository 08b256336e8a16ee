//! What `pmuscope stat` prints, as a table or as JSON. It is rewritten as perf's `-j`, and read as
//! that.

use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct PrintedRun {
    rows: Vec<PrintedRow>,
    seconds: f64,
    seconds_spread: Option<f64>,
    repeats: Option<usize>,
}

#[derive(Deserialize)]
struct PrintedRow {
    time: Option<f64>,
    scope: Option<String>,
    counts: Vec<PrintedCount>,
}

#[derive(Deserialize)]
struct PrintedCount {
    event: String,
    value: Option<f64>,
    /// `None` for an event that could not be opened.
    running: Option<f64>,
    unit: String,
    spread: Option<f64>,
}

/// The columns that a table has before its counts.
#[derive(Clone, Copy)]
struct Heading {
    has_times: bool,
    has_scopes: bool,
}

/// `text` in perf's form, if it is in one of ours.
pub(super) fn as_perf_s(text: &str) -> Option<String> {
    from_json(text).or_else(|| from_table(text))
}

fn from_json(text: &str) -> Option<String> {
    let runs = serde_json::Deserializer::from_str(text).into_iter::<PrintedRun>();
    let mut out = String::new();
    for run in runs {
        let run = run.ok()?;
        if let Some(repeats) = run.repeats {
            write_repeats(&mut out, repeats);
        }
        for row in &run.rows {
            for count in &row.counts {
                out += &json_line(row.time, row.scope.as_deref(), count);
            }
        }
        if run.rows.iter().all(|row| row.time.is_none()) {
            write_elapsed(&mut out, run.seconds, run.seconds_spread);
        }
    }
    (!out.is_empty()).then_some(out)
}

/// Gives a line for each line, so that a message can name one by its number. Text outside the
/// tables is kept, but for the metrics, which are computed anew.
fn from_table(text: &str) -> Option<String> {
    memchr::memmem::find(text.as_bytes(), b"PER SECOND")?;
    let mut out = String::new();
    let mut table = None;
    let mut last_table = None;

    for line in text.lines() {
        if let Some(repeats) = repeats_in(line) {
            write_repeats(&mut out, repeats);
            continue;
        }
        let (counts, spread) = split_spread(line);
        let cells: Vec<&str> = counts
            .split("  ")
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .collect();
        let elapsed = counts
            .trim()
            .strip_suffix(" seconds elapsed")
            .and_then(number);

        match (&cells[..], table, elapsed) {
            (
                [.., "COUNT", "EVENT", "PER SECOND", "RAN"]
                | [.., "COUNT", "EVENT", "PER SECOND", "RAN", "SPREAD"],
                ..,
            ) => {
                table = Some(Heading {
                    has_times: cells.contains(&"TIME"),
                    has_scopes: cells.contains(&"SCOPE"),
                });
                last_table = table;
                out.push('\n');
            }
            (_, _, Some(seconds)) => match last_table.take() {
                Some(Heading {
                    has_times: true, ..
                }) => out.push('\n'),
                _ => write_elapsed(&mut out, seconds, spread),
            },
            ([], ..) => {
                table = None;
                out.push('\n');
            }
            (_, Some(heading), _) => {
                out += &count_line(heading, &cells, spread).unwrap_or(format!("{line}\n"))
            }
            _ if last_table.is_some() => out.push('\n'),
            _ => out += &format!("{line}\n"),
        }
    }

    out.contains("counter-value").then_some(out)
}

/// The number in the line that heads the means of `stat -r`.
fn repeats_in(line: &str) -> Option<usize> {
    let (count, _) = line.trim().strip_prefix("Means of ")?.split_once(" run")?;
    count.replace(',', "").parse().ok()
}

/// A line without the `± 1.25%` at its end, and that share.
fn split_spread(line: &str) -> (&str, Option<f64>) {
    let split = line.rsplit_once('±').and_then(|(rest, percent)| {
        Some((rest, number(percent.trim().strip_suffix('%')?)? / 100.0))
    });
    split.map_or((line, None), |(rest, spread)| (rest, Some(spread)))
}

fn count_line(heading: Heading, cells: &[&str], spread: Option<f64>) -> Option<String> {
    let mut cells = cells.iter().copied();
    let time = match heading.has_times {
        true => Some(number(cells.next()?)?),
        false => None,
    };
    let scope = heading.has_scopes.then(|| cells.next()).flatten();
    let count = cells.next()?;

    let mut rest: Vec<&str> = cells.collect();
    let ran = rest.pop_if(|cell| cell.ends_with('%'));
    if rest.len() > 1 {
        rest.pop_if(|rate| rate.split(' ').next().and_then(number).is_some());
    }
    let (event, unit) = rest.split_last()?;

    let ran = ran.and_then(|ran| number(ran.trim_matches(['%', '<', '>'])));
    let (value, running) = match count {
        "<not supported>" => (None, None),
        "<not counted>" => (None, Some(0.0)),
        _ if count.starts_with('~') => (Some(number(count)?), Some(ran?.min(99.99) / 100.0)),
        _ => (Some(number(count)?), Some(1.0)),
    };
    let count = PrintedCount {
        event: event.to_string(),
        value,
        running,
        unit: unit.concat(),
        spread,
    };
    Some(json_line(time, scope, &count))
}

fn number(cell: &str) -> Option<f64> {
    let number = cell.trim_start_matches('~').replace(',', "").parse::<f64>();
    number.ok().filter(|number| number.is_finite())
}

fn json_line(time: Option<f64>, scope: Option<&str>, count: &PrintedCount) -> String {
    let value = match (count.value, count.running) {
        (Some(value), _) => format!("{value:.6}"),
        (None, Some(_)) => "<not counted>".into(),
        (None, None) => "<not supported>".into(),
    };
    let percent = count
        .running
        .map_or(100.0, |share| (share * 1e4).floor() / 100.0);
    let time = time.map_or(String::new(), |time| format!("\"interval\" : {time:.9}, "));
    let scope = match scope.map(|scope| (scope, scope.strip_prefix("CPU"))) {
        Some((_, Some(cpu))) if cpu.parse::<u32>().is_ok() => format!("\"cpu\" : \"{cpu}\", "),
        Some((scope, _)) => format!("\"thread\" : {}, ", json!(scope)),
        None => String::new(),
    };
    let spread = count.spread.filter(|&spread| spread > 0.0);
    let spread = spread.map_or(String::new(), |spread| {
        format!("\"variance\" : {:.6}, ", spread * 100.0)
    });

    format!(
        "{{{time}{scope}{spread}\"counter-value\" : \"{value}\", \"unit\" : {}, \"event\" : {}, \
         \"pcnt-running\" : {percent:.2}}}\n",
        json!(count.unit),
        json!(count.event)
    )
}

fn write_elapsed(out: &mut String, seconds: f64, spread: Option<f64>) {
    *out += &format!("{seconds:.9} seconds time elapsed");
    if let Some(spread) = spread {
        *out += &format!(" ( +- {:.6}% )", spread * 100.0);
    }
    out.push('\n');
}

fn write_repeats(out: &mut String, repeats: usize) {
    *out += &format!("Performance counter stats for '' ({repeats} runs):\n");
}

#[cfg(test)]
mod tests {
    use crate::counters::Count;
    use crate::perfstat::read;

    #[test]
    fn our_table_is_read_with_its_estimates_and_its_time() {
        let table = "
          COUNT        EVENT       PER SECOND     RAN
          1,970  msec  task-clock  0.985 CPUs  100.0%
     ~4,000,000        cycles      ~2,000,000  100.0%
  <not counted>        branches                  0.0%
<not supported>        r1a8

METRIC         VALUE
CPUs_utilized  0.985  CPUs

2.00 seconds elapsed
";
        let paste = read(&table.repeat(2)).unwrap();
        assert_eq!((paste.runs.len(), paste.remarks.unused_total), (2, 0));
        let counts = &paste.runs[1].counts;
        let row = &counts.rows[0];
        assert_eq!(
            (row.duration, counts.events[0].unit.as_str()),
            (Some(2.0), "msec")
        );
        assert_eq!(
            [row.counts[0].value(), row.counts[1].value()],
            [Some(1970.0), Some(4e6)]
        );
        assert_eq!(
            [row.counts[0].is_estimate(), row.counts[1].is_estimate()],
            [false, true]
        );
        assert_eq!(row.counts[2..], [Count::NotCounted, Count::NotSupported]);
    }
}
