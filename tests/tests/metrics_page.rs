//! The Metrics page, as one paste follows another.

use pmuscope_tests::{Browser, static_host};

const WITHOUT_TIME: &str = "500.00,msec,task-clock,9,100.00,,\n40,,page-faults,9,100.00,,\n";

async fn open() -> Option<Browser> {
    let browser = Browser::start().await?;
    let address = format!("{}#/counts", static_host().await);
    browser.open(&address).await;
    Some(browser)
}

async fn address(browser: &Browser) -> String {
    let hash = browser.run("return location.hash", vec![]).await;
    hash.as_str().unwrap().into()
}

async fn value(browser: &Browser, field: &str) -> String {
    let field = browser.find(&format!("[name={field}]")).await;
    field.prop("value").await.unwrap().unwrap()
}

async fn shows_cpus_utilized(browser: &Browser, value: &str) {
    let node = ".outline [data-name=CPUs_utilized]";
    browser.find_text(node, value).await;
}

#[tokio::test]
async fn clear_gives_an_empty_start() {
    let Some(browser) = open().await else {
        return;
    };
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    browser.choose("[name=CPU]", "x86/amdzen4").await;
    browser.click("button", "Clear").await;
    browser.find_text("a", "made-up sample").await;
    assert_eq!(address(&browser).await, "#/counts");

    browser.client.refresh().await.unwrap();
    assert_eq!(value(&browser, "counts").await, "");
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    assert_eq!(value(&browser, "CPU").await, "");
}

#[tokio::test]
async fn the_samples_facts_never_apply_to_the_users_counts() {
    let Some(browser) = open().await else {
        return;
    };
    browser.click("a", "made-up sample").await;
    browser.find_text(".advice h3", "tma_dram_bound").await;
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    browser.find_text("h2", "Generic metrics").await;
    let own = address(&browser).await;
    assert!(!own.contains("cpu=") && !own.contains("smt_on"), "{own}");

    browser.client.back().await.unwrap();
    browser.find_text(".advice h3", "tma_dram_bound").await;
    browser.client.forward().await.unwrap();
    browser.find_text("h2", "Generic metrics").await;
    assert_eq!(value(&browser, "counts").await, WITHOUT_TIME);
}

#[tokio::test]
async fn a_typed_duration_lasts_as_long_as_its_paste() {
    let Some(browser) = open().await else {
        return;
    };
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    browser.paste("input[name=duration_time]", "2").await;
    shows_cpus_utilized(&browser, "0.250").await;

    browser.client.refresh().await.unwrap();
    shows_cpus_utilized(&browser, "0.250").await;
    assert_eq!(value(&browser, "counts").await, WITHOUT_TIME);

    // This leaves the duration in the history too.
    browser.click(".outline button", "CPUs_utilized").await;
    let next = WITHOUT_TIME.replace("500", "900");
    browser.paste("[name=counts]", &next).await;
    shows_cpus_utilized(&browser, "needs duration_time").await;
    browser.client.back().await.unwrap();
    let is_back = async || Some(address(&browser).await).filter(|it| !it.contains("metric="));
    browser.until("the page before", is_back).await;
    shows_cpus_utilized(&browser, "needs duration_time").await;
}

#[tokio::test]
async fn a_duration_that_is_typed_at_once_is_kept() {
    let Some(browser) = open().await else {
        return;
    };
    browser.find("[name=counts]").await;
    browser.delay_effects().await;
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    browser.paste("input[name=duration_time]", "2").await;

    let names_input = async || Some(address(&browser).await).filter(|it| it.contains("input="));
    let address = browser.until("the paste's address", names_input).await;
    assert!(address.contains("duration_time"), "{address}");
    shows_cpus_utilized(&browser, "0.250").await;
}

#[tokio::test]
async fn a_paste_is_never_drawn_with_the_duration_of_another() {
    let Some(browser) = open().await else {
        return;
    };
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    browser.paste("input[name=duration_time]", "2").await;
    browser.click(".outline button", "CPUs_utilized").await;
    shows_cpus_utilized(&browser, "0.250").await;

    browser.delay_effects().await;
    let watch = "window.drawn = '';
        const note = () => window.drawn += document.querySelector('.outline')?.textContent;
        new MutationObserver(note)
            .observe(document.body, {subtree: true, childList: true, characterData: true})";
    browser.run(watch, vec![]).await;
    let next = WITHOUT_TIME.replace("500", "900");
    browser.paste("[name=counts]", &next).await;
    shows_cpus_utilized(&browser, "needs duration_time").await;
    browser.client.back().await.unwrap();
    let is_renewed = async || {
        let address = address(&browser).await;
        (!address.contains("metric=") && !address.contains("duration_time")).then_some(())
    };
    browser.until("the page before", is_renewed).await;
    shows_cpus_utilized(&browser, "needs duration_time").await;

    let drawn = browser.run("return window.drawn", vec![]).await;
    let drawn = drawn.as_str().unwrap();
    assert!(drawn.contains("needs duration_time"), "{drawn}");
    assert!(!drawn.contains("0.450"), "{drawn}");
}

#[tokio::test]
async fn two_choices_in_one_moment_both_hold() {
    let Some(browser) = open().await else {
        return;
    };
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    browser.find("input[name=duration_time]").await;
    let script = "const field = document.querySelector('input[name=duration_time]');
        field.value = '2';
        field.dispatchEvent(new InputEvent('input', {bubbles: true}));
        document.querySelector('.outline [data-name=CPUs_utilized] button').click()";
    browser.run(script, vec![]).await;
    browser.find(".explanation").await;
    let both = address(&browser).await;
    assert!(both.contains("duration_time"), "{both}");
}

#[tokio::test]
async fn a_typed_duration_gives_way_to_an_elapsed_time() {
    let Some(browser) = open().await else {
        return;
    };
    let timed =
        " Performance counter stats for 'a':\n 400.00 msec task-clock\n 0.5 seconds time elapsed";
    let both = format!("{timed}\n$ perf stat -x, b\n{WITHOUT_TIME}");
    browser.paste("[name=counts]", &both).await;
    browser.paste("input[name=duration_time]", "2").await;
    shows_cpus_utilized(&browser, "0.250").await;
    browser.choose("[name=Run]", "1").await;
    shows_cpus_utilized(&browser, "0.800").await;
}

#[tokio::test]
async fn unused_lines_are_shown_as_text_and_core_types_stay_apart() {
    let Some(browser) = open().await else {
        return;
    };
    let text = "> 100 cpu_atom/instructions/\n> 900 cpu_core/instructions/\n\
        > 400 cpu_atom/cycles/\n> 300 cpu_core/cycles/\n> <b>about</b> 1.2M cache-misses\n";
    browser.paste("[name=counts]", text).await;
    let line = "line 5: <b>about</b> 1.2M cache-misses";
    browser.find_text(".warning .unused", line).await;
    assert!(browser.read(".top-down", "E-cores").await.contains("0.250"));
    assert!(
        browser
            .read(".top-down", "P-cores")
            .await
            .contains("insn_per_cycle\n3")
    );
}

#[tokio::test]
async fn a_paste_that_a_reload_would_lose_is_said_to_be() {
    let Some(browser) = open().await else {
        return;
    };
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    let full =
        "Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') }";
    browser.run(full, vec![]).await;
    browser.paste("[name=counts]", "7,,cs,9,100.00").await;
    browser.find_text(".warning", "a reload will lose it").await;
    browser.client.refresh().await.unwrap();
    assert_eq!(value(&browser, "counts").await, "");
}

#[tokio::test]
async fn software_events_list_no_top_down_metric() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let facts = "cpu=x86%2Fsapphirerapids&set=has_pmem%3A0+smt_on%3A0";
    let address = format!("{}#/counts?{facts}", static_host().await);
    browser.open(&address).await;
    browser.paste("[name=counts]", WITHOUT_TIME).await;
    let listed = browser.read("[data-name=metrics]", "page_faults").await;
    assert!(!listed.contains("tma_"), "{listed}");
}
