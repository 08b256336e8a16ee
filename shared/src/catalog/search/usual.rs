//! The events that people usually mean by an everyday phrase. Hundreds of Intel's names match
//! "L2 miss", and nothing in the event data says which of them is the plain one.

use super::words::{Word, words};

/// Each entry has phrases, separated by `;`, and then the names that answer them, best first, for
/// Intel, AMD, Arm and the kernel. A name stands in one entry only.
const USUAL: [(&str, &str); 20] = [
    (
        "cpu clock cycles",
        "cpu_clk_unhalted.thread cpu_clk_unhalted.core ls_not_halted_cyc cpu_cycles cycles",
    ),
    (
        "retired instructions",
        "inst_retired.any ex_ret_instr inst_retired instructions",
    ),
    (
        "retired uops",
        "uops_retired.slots uops_retired.retire_slots uops_retired.all ex_ret_ops ex_ret_cops \
         op_retired",
    ),
    (
        "retired branch instructions",
        "br_inst_retired.all_branches ex_ret_brn br_retired branches",
    ),
    (
        "retired branch mispredictions;branch prediction misses",
        "br_misp_retired.all_branches ex_ret_brn_misp br_mis_pred_retired br_mis_pred \
         branch-misses",
    ),
    (
        "retired memory loads",
        "mem_inst_retired.all_loads mem_uops_retired.all_loads ls_dispatch.ld_dispatch ld_spec",
    ),
    (
        "retired memory stores",
        "mem_inst_retired.all_stores mem_uops_retired.all_stores ls_dispatch.store_dispatch \
         st_spec",
    ),
    (
        "l1 data cache load misses",
        "mem_load_retired.l1_miss mem_load_uops_retired.l1_miss l1d.replacement \
         ls_any_fills_from_sys.all l2_cache_accesses_from_dc_misses l1d_cache_refill \
         l1-dcache-load-misses",
    ),
    (
        "l2 cache misses",
        "l2_rqsts.miss l2_request.miss l2_cache_req_stat.ic_dc_miss_in_l2 l2d_cache_refill",
    ),
    (
        "l2 cache load misses",
        "mem_load_retired.l2_miss mem_load_uops_retired.l2_miss l2d_cache_refill_rd",
    ),
    (
        "l2 cache accesses",
        "l2_rqsts.references l2_request.all l2_request_g1.all l2_request_g1.all_no_prefetch \
         l2d_cache",
    ),
    (
        "l3 cache misses;last level cache misses",
        "longest_lat_cache.miss l3_lookup_state.l3_miss l3_misses l3d_cache_refill",
    ),
    (
        "l3 cache load misses;last level cache load misses",
        "mem_load_retired.l3_miss mem_load_uops_retired.l3_miss ll_cache_miss_rd llc-load-misses",
    ),
    (
        "l3 cache accesses;last level cache accesses",
        "longest_lat_cache.reference l3_lookup_state.all_coherent_accesses_to_l3 l3_accesses \
         l3d_cache",
    ),
    (
        "l1 icache misses;l1 instruction cache misses",
        "icache.misses icache_64b.iftag_miss frontend_retired.l1i_miss \
         ic_tag_hit_miss.instruction_cache_miss ic_fw32_miss l1i_cache_refill \
         l1-icache-load-misses",
    ),
    (
        "dtlb load misses;data tlb load misses;page walks",
        "dtlb_load_misses.walk_completed ls_l1_d_tlb_miss.all l1d_tlb_refill dtlb_walk \
         dtlb-load-misses",
    ),
    (
        "itlb misses;instruction tlb misses",
        "itlb_misses.walk_completed bp_l1_tlb_miss_l2_tlb_miss.all l2_itlb_misses l1i_tlb_refill \
         itlb_walk itlb-load-misses",
    ),
    (
        "backend stalls;back end stalls",
        "cycle_activity.stalls_total de_no_dispatch_per_slot.backend_stalls stall_backend",
    ),
    (
        "frontend stalls;front end stalls",
        "idq_uops_not_delivered.core idq_bubbles.core \
         de_no_dispatch_per_slot.no_ops_from_frontend stall_frontend",
    ),
    ("page faults", "page-faults"),
];

/// A name's place in [`USUAL`].
#[derive(Clone, Copy)]
pub struct Usual {
    pub entry: u8,
    /// Its place among the entry's names.
    pub place: u8,
}

/// All names, in lower case.
pub fn names() -> Vec<(&'static str, Usual)> {
    let mut all = Vec::new();
    for (entry, (_, names)) in (0..).zip(&USUAL) {
        for (place, name) in (0..).zip(names.split(' ')) {
            all.push((name, Usual { entry, place }));
        }
    }
    all
}

/// For each entry, whether one of its phrases has all of `typed`. The last word may be unfinished.
pub fn entries_for(typed: &[Word]) -> Vec<bool> {
    let has_all = |phrase: &str| {
        let own = words(phrase);
        typed.iter().enumerate().all(|(at, word)| {
            let is_unfinished = at > 0 && at + 1 == typed.len();
            own.iter().any(|known| {
                known.meaning() == word.meaning()
                    || (is_unfinished && known.typed.starts_with(word.typed))
            })
        })
    };
    USUAL
        .iter()
        .map(|(phrases, _)| phrases.split(';').any(has_all))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stands_once_and_in_lower_case() {
        let all = names();
        for (at, (name, _)) in all.iter().enumerate() {
            assert_eq!(*name, name.to_ascii_lowercase());
            assert!(all[..at].iter().all(|(other, _)| other != name), "{name}");
        }
    }
}
