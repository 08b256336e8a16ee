//! `eval` on counts as people pass them on, with the formulas of real CPUs.

use std::fs;

use pmuscope_tests::pmuscope;
use serde_json::Value;

/// What `eval` gives for some text.
struct Evaluated {
    json: Value,
    notes: String,
}

fn eval(text: &str, flags: &str) -> Evaluated {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let mut command = pmuscope();
    command.arg("eval").arg(file.path());
    command
        .args(["--format", "json"])
        .args(flags.split_whitespace());

    let output = command.output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{notes}");
    Evaluated {
        json: serde_json::from_slice(&output.stdout).unwrap(),
        notes,
    }
}

impl Evaluated {
    fn metrics(&self) -> impl Iterator<Item = &Value> {
        let rows = self.json["rows"].as_array().unwrap();
        rows.iter()
            .flat_map(|row| row["metrics"].as_array().unwrap())
    }

    /// Each result of a metric as `pmu value flags`, with a `~` before an estimate.
    fn results(&self, name: &str) -> Vec<String> {
        let result = |metric: &Value| {
            let pmu = metric["pmu"].as_str().unwrap();
            let mark = if metric["estimate"] == true { "~" } else { "" };
            let value = metric["value"].as_f64().map_or("null".into(), |value| {
                ((value * 1e3).round() / 1e3).to_string()
            });
            let flags = metric["flags"].as_array().into_iter().flatten();
            let kinds: String = flags
                .map(|flag| format!(" {}", flag["kind"].as_str().unwrap()))
                .collect();
            format!("{pmu} {mark}{value}{kinds}")
        };
        let named = self.metrics().filter(|metric| metric["name"] == name);
        named.map(result).collect()
    }
}

#[test]
fn the_cache_and_tlb_rates_of_a_detailed_run_are_given() {
    let rates = [
        ("l1d_miss_rate", "L1-dcache-loads", "L1-dcache-load-misses"),
        ("llc_miss_rate", "LLC-loads", "LLC-load-misses"),
        ("l1i_miss_rate", "L1-icache-loads", "L1-icache-load-misses"),
        ("dtlb_miss_rate", "dTLB-loads", "dTLB-load-misses"),
        ("itlb_miss_rate", "iTLB-loads", "iTLB-load-misses"),
        (
            "l1_prefetch_miss_rate",
            "L1-dcache-prefetches",
            "L1-dcache-prefetch-misses",
        ),
    ];
    let lines = |(percent, (_, all, misses))| format!(" 1,000  {all}\n {percent}0  {misses}\n");
    let text: String = (1..).zip(rates).map(lines).collect();
    for cpu in ["--cpu zen4", "--cpu neoverse-n1"] {
        let evaluated = eval(&text, cpu);
        for (percent, (name, ..)) in (1..).zip(rates) {
            assert_eq!(evaluated.results(name), [format!("cpu {percent}")]);
        }
    }
}

#[test]
fn a_plain_run_with_slots_gives_every_share_as_uncorrected() {
    let text = "1000 slots\n 300 topdown-retiring\n 50 topdown-bad-spec\n 250 topdown-fe-bound\n \
        400 topdown-be-bound\n 100 topdown-heavy-ops\n 40 topdown-br-mispredict\n \
        150 topdown-fetch-lat\n 350 topdown-mem-bound\n";
    let plain = eval(text, "--cpu sapphirerapids");
    for (name, result) in [
        ("tma_retiring", "cpu 30"),
        ("tma_backend_bound", "cpu 40"),
        ("tma_frontend_bound", "cpu ~25 uncorrected"),
        ("tma_bad_speculation", "cpu ~5 uncorrected"),
        ("tma_heavy_operations", "cpu 10"),
        ("tma_light_operations", "cpu 20"),
        ("tma_branch_mispredicts", "cpu 4"),
        ("tma_machine_clears", "cpu ~1 uncorrected"),
        ("tma_fetch_latency", "cpu ~15 uncorrected"),
        ("tma_fetch_bandwidth", "cpu ~10 uncorrected"),
        ("tma_memory_bound", "cpu 35"),
        ("tma_core_bound", "cpu 5"),
    ] {
        assert_eq!(plain.results(name), [result], "{name}");
    }
    let older = eval(text, "--cpu x86/icelake");
    assert_eq!(older.results("tma_backend_bound"), ["cpu ~40 uncorrected"]);

    let corrected = |count| {
        let text = format!("{text} {count} INT_MISC.UOP_DROPPING\n");
        eval(&text, "--cpu sapphirerapids").results("tma_frontend_bound")
    };
    assert_eq!(corrected("20"), ["cpu 23"]);
    assert_eq!(corrected("<not counted>"), ["cpu null"]);
}

#[test]
fn a_ratio_needs_one_modifier_on_its_own_events_only() {
    let text = "500.00 msec task-clock\n 50 page-faults:u\n 4 cs\n 100 cycles:u\n \
        250 instructions:u\n 80 branches:k\n 8 branch-misses:k\n 10 cache-references\n \
        5 cache-misses:u\n";
    let evaluated = eval(text, "--cpu zen4");
    assert_eq!(evaluated.results("insn_per_cycle"), ["cpu 2.5 user_mode"]);
    assert_eq!(
        evaluated.results("branch_miss_rate"),
        ["cpu 10 kernel_mode"]
    );
    assert_eq!(
        evaluated.results("page_faults_per_second"),
        ["cpu 100 user_mode"]
    );
    assert_eq!(evaluated.results("cs_per_second"), ["cpu 8"]);
    assert!(evaluated.results("cache_miss_rate").is_empty());
}

#[test]
fn each_type_of_core_has_its_own_ratios() {
    for [small, big] in [
        ["armv8_cortex_a53", "armv8_cortex_a72"],
        ["armv8_pmuv3_0", "armv8_pmuv3_1"],
        ["apple_firestorm_pmu", "apple_icestorm_pmu"],
        ["cpu_atom", "cpu_core"],
    ] {
        let text = format!(
            "100 {small}/instructions/\n 900 {big}/instructions/\n 400 {small}/cycles/\n \
             300 {big}/cycles/\n 70 {small}/branches/\n 7 {big}/branch-misses/\n"
        );
        for cpu in ["", "--cpu cortex-a57-a72"] {
            let evaluated = eval(&text, cpu);
            assert_eq!(
                evaluated.results("insn_per_cycle"),
                [format!("{small} 0.25"), format!("{big} 3")]
            );
            assert!(evaluated.results("branch_miss_rate").is_empty());
        }
    }
}

#[test]
fn a_models_formulas_go_to_the_core_type_of_its_name() {
    let text = "100 armv8_cortex_a55/INST_RETIRED/\n 900 armv8_neoverse_n1/INST_RETIRED/\n \
        400 armv8_cortex_a55/CPU_CYCLES/\n 300 armv8_neoverse_n1/CPU_CYCLES/\n";
    let evaluated = eval(text, "--cpu neoverse-n1");
    assert_eq!(evaluated.results("ipc"), ["armv8_neoverse_n1 3"]);
}

#[test]
fn a_paste_of_other_cores_is_not_taken_for_this_machines() {
    let evaluated = eval("9 cpu_other/instructions/\n 3 cpu_other/cycles/\n", "");
    assert!(evaluated.json["cpu"].is_null());
    assert_eq!(evaluated.results("insn_per_cycle"), ["cpu_other 3"]);
}

#[test]
fn skylake_without_smt_gives_its_tree() {
    let text = "1000 CPU_CLK_UNHALTED.THREAD\n 1200 UOPS_RETIRED.RETIRE_SLOTS\n \
        800 IDQ_UOPS_NOT_DELIVERED.CORE\n 1400 UOPS_ISSUED.ANY\n 50 INT_MISC.RECOVERY_CYCLES\n";
    for facts in ["", "--set core_wide=0"] {
        let evaluated = eval(text, &format!("--cpu x86/skylake --set smt_on=0 {facts}"));
        let level = [
            "retiring",
            "frontend_bound",
            "bad_speculation",
            "backend_bound",
        ]
        .map(|node| evaluated.results(&format!("tma_{node}")).concat());
        assert_eq!(level, ["cpu 30", "cpu 20", "cpu 10", "cpu 40"]);
        assert!(!evaluated.notes.contains("--set"), "{}", evaluated.notes);
    }
    assert!(
        eval(text, "--cpu x86/skylake")
            .notes
            .contains("--set smt_on")
    );
}

#[test]
fn software_events_give_no_metric_that_constants_alone_decide() {
    let flags = "--cpu sapphirerapids --set has_pmem=0 --set smt_on=0";
    let text = "500.00 msec task-clock\n 50 page-faults\n";
    let evaluated = eval(text, flags);
    let names: Vec<&Value> = evaluated.metrics().map(|metric| &metric["name"]).collect();
    assert_eq!(names, ["CPUs_utilized", "page_faults_per_second"]);

    let asked = eval(
        text,
        &format!("{flags} -M tma_info_system_smt_2t_utilization"),
    );
    let constant = asked.metrics().next().unwrap();
    assert!(constant["value"] == 0.0 && constant["running"].is_null());
}

#[test]
fn each_run_has_its_own_rates_and_unused_lines_are_named() {
    let text = "> 800.00,msec,task-clock,800000000,100.00,,\n> 40,,page-faults,800000000,100.00,,\n\
        > 100.00,msec,task-clock,100000000,100.00,,\n> 30,,page-faults,100000000,100.00,,\n\
        I also saw 1.2M cycles \x07\n";
    let evaluated = eval(text, "--cpu zen4");
    assert_eq!(
        evaluated.results("page_faults_per_second"),
        ["cpu 50", "cpu 300"]
    );
    assert_eq!(evaluated.json["rows"][1]["run"], 1);
    assert!(
        evaluated
            .notes
            .contains(r"line 5: I also saw 1.2M cycles \u{7}"),
        "{}",
        evaluated.notes
    );
}
