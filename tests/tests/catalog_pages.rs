//! The catalog, pasted counts and sheets in Chromium, from a static host under a sub-path.

use pmuscope_tests::{Browser, root, static_host};

#[tokio::test]
async fn an_event_is_found_and_read() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser.open(&static_host().await).await;
    browser.click("a", "Open the catalog").await;
    browser
        .type_into("[name=search]", "near_taken retired")
        .await;
    browser
        .find_text("tbody tr", "BR_MISP_RETIRED.NEAR_TAKEN")
        .await;

    browser.click("button", "/proc/cpuinfo").await;
    browser
        .paste(
            "#identify",
            "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 94\nstepping : 3\n",
        )
        .await;
    browser.find_text(".toolbar", "x86/skylake:").await;
    browser.paste("[name=search]", "r20c4").await;
    browser.find_text(".foot", "1 row").await;
    browser.click("tbody a", "BR_INST_RETIRED.NEAR_TAKEN").await;

    let facts = browser.read(".facts", "Encoding").await;
    assert!(
        ["event=0xc4,umask=0x20", "0, 1, 2, 3", "SKL091"]
            .iter()
            .all(|fact| facts.contains(fact)),
        "{facts}"
    );
    browser
        .find_text(
            ".command",
            "perf stat -e BR_INST_RETIRED.NEAR_TAKEN -- COMMAND",
        )
        .await;
    browser.click(".command button", "Copy").await;
    browser.find_text(".command button", "Copied").await;
    browser
        .find_text("[data-name='other CPUs'] mark", "umask=0xc0")
        .await;

    browser.client.back().await.unwrap();
    browser.find("[name=search]").await;
    browser.click("button", "Save CSV").await;
    let saved = String::from_utf8(browser.downloaded("events-and-metrics.csv").await).unwrap();
    assert!(
        saved
            .lines()
            .nth(1)
            .unwrap()
            .starts_with("BR_INST_RETIRED.NEAR_TAKEN,"),
        "{saved}"
    );
}

#[tokio::test]
async fn the_tree_leads_to_a_metric_and_two_cpus_compare() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let site = static_host().await;
    browser
        .open(&format!("{site}#/catalog/top-down?cpu=zen4"))
        .await;
    browser.click("tbody a", "backend_bound_memory").await;
    browser
        .find_text(".formula a", "ex_no_retire.load_not_complete")
        .await;
    browser
        .find_text(".dependencies text", "ls_not_halted_cyc")
        .await;

    browser
        .open(&format!("{site}#/catalog/top-down?cpu=neoverse-n1"))
        .await;
    browser.find_text(".notice", "no top-down tree").await;

    browser
        .open(&format!(
            "{site}#/catalog/compare?cpu=skylake&q=topdown.slots"
        ))
        .await;
    browser.choose("[name=To]", "x86/icelake").await;
    assert!(
        browser
            .read("tbody tr", "TOPDOWN.SLOTS")
            .await
            .contains("added")
    );
}

#[tokio::test]
async fn pasted_counts_open_as_a_tree_and_a_value_is_explained() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!("{}#/counts", static_host().await))
        .await;
    let run = |stalls: &str| {
        format!(
            " Performance counter stats for '<b>work</b>':\n\n 1.000.000  ls_not_halted_cyc  (50,00%)\n {stalls}  de_no_dispatch_per_slot.backend_stalls  (50,00%)\n\
             900  ex_no_retire.load_not_complete\n 1.200  ex_no_retire.not_complete\n\n 1,5 seconds time elapsed\n"
        )
    };
    browser.paste("[name=counts]", &run("3.600.000")).await;
    browser.choose("[name=CPU]", "x86/amdzen4").await;
    browser
        .find_text(".outline [data-name=backend_bound]", "~60%")
        .await;
    browser.click(".levels button", "2").await;
    browser
        .find_text(
            ".outline [data-name=frontend_bound_latency]",
            "not measured",
        )
        .await;
    browser
        .click(".outline button", "backend_bound_memory")
        .await;
    let explanation = browser.read(".explanation", "~45").await;
    assert!(
        [
            "0.6 × d_ratio(900, 1,200)",
            "d_ratio(3,600,000, 6,000,000)",
            "50.0%"
        ]
        .iter()
        .all(|it| explanation.contains(it)),
        "{explanation}"
    );

    browser
        .paste("[name=counts]", &(run("3.600.000") + &run("3.000.000")))
        .await;
    assert!(
        browser
            .read("[data-name=comparison] tbody tr", "backend_bound")
            .await
            .contains("-17%")
    );
    browser.find_text("[name=Run] option", "<b>work</b>").await;
}

#[tokio::test]
async fn an_excerpt_without_a_cpu_gives_generic_metrics_once_its_duration_is_told() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!("{}#/counts", static_host().await))
        .await;
    browser
        .paste(
            "[name=counts]",
            "0.7,50.00,msec,task-clock,9,100.00\n0.8,50.00,msec,task-clock,9,100.00",
        )
        .await;
    browser.find_text("h2", "Generic metrics").await;
    browser.paste("input[name=duration_time]", "0.1").await;
    browser
        .find_text(".outline [data-name=CPUs_utilized]", "0.500\nCPUs")
        .await;
}

#[tokio::test]
async fn the_sample_asks_for_nothing_and_is_drawn_over_time() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!("{}#/counts", static_host().await))
        .await;
    browser.click("a", "made-up sample").await;
    browser.find_text(".advice h3", "tma_dram_bound").await;
    assert_eq!(
        browser
            .run(
                "return document.querySelectorAll('.over-time polygon').length",
                vec![]
            )
            .await,
        4
    );
    browser.click(".over-time .plot", "").await;
    browser
        .find_text(".badge", "The interval that ends at")
        .await;
    browser.choose("[name=has_pmem]", "").await;
    browser
        .find_text(".notice.warning", "facts that the counts do not tell")
        .await;
}

#[tokio::test]
async fn a_dropped_sheet_is_shown_and_gives_formulas() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!("{}#/sheet", static_host().await))
        .await;
    browser
        .drop_files(
            ".drop",
            &[&root().join("shared/src/metric/sheet/made-up.csv")],
        )
        .await;
    browser.choose("[name=CPU]", "SKX").await;
    browser
        .click("tbody tr", "RESOURCE_STALLS.ANY / CLKS")
        .await;
    browser
        .find_text(".dependencies text", "CPU_CLK_UNHALTED.THREAD")
        .await;

    browser.click("a", "Use it on counts").await;
    browser
        .paste(
            "[name=counts]",
            "1000,,CPU_CLK_UNHALTED.THREAD,9,100.00\n300,,RESOURCE_STALLS.ANY,9,100.00\n",
        )
        .await;
    browser.choose("[name='In the sheet']", "SKX").await;
    browser
        .find_text(".outline [data-name=Backend_Bound]", "30%")
        .await;
}
