//! What people type, and what `list` must put first, in the built-in catalog.

use pmuscope_tests::{json, pmuscope, succeeds};
use serde_json::{Value, json};

/// A CPU, a query, and the first match.
#[rustfmt::skip]
const QUERIES: [(&str, &str, &str); 56] = [
    // Everyday words.
    ("x86/skylake", "L2 misses", "L2_RQSTS.MISS"),
    ("x86/skylake", "branch mispredictions", "BR_MISP_RETIRED.ALL_BRANCHES"),
    ("x86/skylake", "instructions retired", "INST_RETIRED.ANY"),
    ("x86/skylake", "L1 cache misses", "MEM_LOAD_RETIRED.L1_MISS"),
    ("x86/icelake", "number of LLC misses", "LONGEST_LAT_CACHE.MISS"),
    ("sapphirerapids", "L3 load misses", "MEM_LOAD_RETIRED.L3_MISS"),
    ("sapphirerapids", "TLB misses", "DTLB_LOAD_MISSES.WALK_COMPLETED"),
    ("sapphirerapids", "stores", "MEM_INST_RETIRED.ALL_STORES"),
    ("zen4", "L2 misses", "l2_cache_req_stat.ic_dc_miss_in_l2"),
    ("zen4", "mispredicted branches", "ex_ret_brn_misp"),
    ("zen4", "L3 misses", "l3_lookup_state.l3_miss"),
    ("zen2", "clock cycles", "ls_not_halted_cyc"),
    ("neoverse-n1", "L2 misses", "L2D_CACHE_REFILL"),
    ("neoverse-n1", "branch mispredictions", "BR_MIS_PRED_RETIRED"),
    ("neoverse-n1", "icache misses", "L1I_CACHE_REFILL"),
    ("neoverse-v1", "backend stalls", "STALL_BACKEND"),
    // Words for which no usual event is on record, so that the general rules decide.
    ("x86/skylake", "machine clears smc", "MACHINE_CLEARS.SMC"),
    ("x86/skylake", "near calls", "BR_INST_RETIRED.NEAR_CALL"),
    ("x86/skylake", "split loads", "MEM_INST_RETIRED.SPLIT_LOADS"),
    ("sapphirerapids", "mispredicted returns", "BR_MISP_RETIRED.RET"),
    ("sapphirerapids", "L2 hits", "MEM_LOAD_RETIRED.L2_HIT"),
    ("zen4", "taken branches", "ex_ret_brn_tkn"),
    ("neoverse-n1", "bus accesses", "BUS_ACCESS"),
    ("neoverse-n1", "L2 TLB misses", "L2D_TLB_REFILL"),
    // The kernel's names.
    ("x86/skylake", "cache-misses", "cache-misses"),
    ("x86/skylake", "LLC-load-misses", "LLC-load-misses"),
    ("x86/skylake", "page faults", "page-faults"),
    ("sapphirerapids", "slots", "slots"),
    ("sapphirerapids", "topdown-fe-bound", "topdown-fe-bound"),
    ("zen4", "cpu-cycles", "cycles"),
    ("zen4", "cs", "context-switches"),
    ("neoverse-n1", "l1-dcache-load-misses", "L1-dcache-load-misses"),
    // Terms and raw codes.
    ("x86/skylake", "cpu/event=0xc4,umask=0x20/", "BR_INST_RETIRED.NEAR_TAKEN"),
    ("x86/skylake", "cpu/event=0xd1,umask=0x20,period=1000,name=mine/pp", "MEM_LOAD_RETIRED.L3_MISS"),
    ("x86/skylake", "event=0xa3,umask=4,cmask=4", "CYCLE_ACTIVITY.STALLS_TOTAL"),
    ("x86/skylake", "r412e:u", "LONGEST_LAT_CACHE.MISS"),
    ("sapphirerapids", "cpu/config=0x8300/", "topdown-be-bound"),
    ("zen4", "cpu/event=0xc3/", "ex_ret_brn_misp"),
    ("neoverse-n1", "armv8_pmuv3_0/event=0x17/", "L2D_CACHE_REFILL"),
    // Modifiers and PMUs.
    ("x86/skylake", "mem_load_retired.l1_hit:ppu", "MEM_LOAD_RETIRED.L1_HIT"),
    ("x86/skylake", "UOPS_ISSUED.ANY:c1:i1", "UOPS_ISSUED.ANY"),
    ("x86/skylake", r"cpu@UOPS_EXECUTED.CORE\,cmask\=1@", "UOPS_EXECUTED.CORE"),
    ("x86/skylake", "L2_RQSTS:ALL_RFO", "L2_RQSTS.ALL_RFO"),
    ("x86/alderlake", "cpu_core/TOPDOWN.SLOTS/", "TOPDOWN.SLOTS"),
    ("x86/alderlake", "cpu_atom/cycles/u", "cycles"),
    ("sapphirerapids", "uncore_imc_0/UNC_M_CAS_COUNT.RD/", "UNC_M_CAS_COUNT.RD"),
    ("zen4", "ex_ret_instr:k", "ex_ret_instr"),
    ("neoverse-n1", "armv8_pmuv3/l1d_cache/u", "L1D_CACHE"),
    // Slips of one letter.
    ("x86/skylake", "BR_INST_RETRED.NEAR_TAKEN", "BR_INST_RETIRED.NEAR_TAKEN"),
    ("x86/skylake", "cahce-misses", "cache-misses"),
    ("x86/skylake", "brnach mispredictions", "BR_MISP_RETIRED.ALL_BRANCHES"),
    ("sapphirerapids", "instrucions", "instructions"),
    ("zen4", "ex_ret_brn_mipsp:u", "ex_ret_brn_misp"),
    ("zen4", "branch mispredicitons", "ex_ret_brn_misp"),
    ("neoverse-n1", "STALL_FRONTEMD", "STALL_FRONTEND"),
    ("neoverse-n1", "L2 mises", "L2D_CACHE_REFILL"),
];

fn list(cpu: &str, query: &str) -> Value {
    json(pmuscope().args(["list", "--cpu", cpu, query, "--format", "json"]))
}

#[test]
fn the_event_that_was_meant_comes_first() {
    let mut wrong = Vec::new();
    for (cpu, query, wanted) in QUERIES {
        // In this form the output starts with the best match's name.
        let output = succeeds(pmuscope().args(["list", "--details", "--cpu", cpu, query]));
        let first = output.lines().next().unwrap_or("nothing");
        if first != wanted {
            wrong.push(format!("{cpu}: {query} gave {first}, not {wanted}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_kernel_event_leads_to_what_it_counts_on_that_cpu() {
    for (cpu, name, counts_as) in [
        ("x86/skylake", "cache-misses", "LONGEST_LAT_CACHE.MISS"),
        ("zen4", "cache-misses", "l2_cache_req_stat.ic_dc_miss_in_l2"),
        ("neoverse-n1", "cache-misses", "L1D_CACHE_REFILL"),
        ("x86/skylake", "L1-dcache-load-misses", "L1D.REPLACEMENT"),
        ("neoverse-n1", "LLC-load-misses", "LL_CACHE_MISS_RD"),
        ("sapphirerapids", "slots", "TOPDOWN.SLOTS"),
    ] {
        let found = list(cpu, name);
        assert_eq!(found["kernel_events"][0]["name"], name, "{cpu}");
        assert_eq!(found["kernel_events"][0]["counts_as"], counts_as);
        assert_eq!(found["events"][0]["name"], counts_as);
    }
}

#[test]
fn what_a_cpu_lacks_differs_from_what_is_not_known() {
    let supported = |cpu| list(cpu, "LLC-load-misses")["kernel_events"][0]["supported"].clone();
    assert_eq!(
        ["x86/skylake", "zen4", "power10"].map(supported),
        [json!(true), json!(false), json!(null)]
    );

    let has_level_2 = |cpu| list(cpu, "topdown-mem-bound")["kernel_events"] != json!([]);
    assert_eq!(
        ["x86/icelake", "sapphirerapids"].map(has_level_2),
        [false, true]
    );
}

#[test]
fn a_pmu_in_the_query_leaves_out_the_others() {
    let pmus = |query| -> Vec<Value> {
        let found = list("x86/alderlake", query);
        let events = found["events"].as_array().unwrap().iter();
        events.map(|event| event["pmu"].clone()).collect()
    };
    assert_eq!(pmus("cpu_atom/LONGEST_LAT_CACHE.MISS/"), ["cpu_atom"]);
    assert_eq!(pmus("cpu/LONGEST_LAT_CACHE.MISS/").len(), 2);
}

#[test]
fn a_correction_is_told_and_never_changes_a_digit() {
    let corrected = |query| list("x86/skylake", query)["corrected"].clone();
    assert_eq!(corrected("L2_RQSTS.MSIS"), "l2_rqsts.miss");
    assert_eq!(corrected("L2_RQSTS.MISS"), json!(null));
    assert_eq!(list("x86/skylake", "L3_RQSTS.MISS")["events"], json!([]));
}
