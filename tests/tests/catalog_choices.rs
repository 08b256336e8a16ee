//! How the catalog's pages take what is typed, chosen and dropped, and what Back brings back.

use std::fs;

use pmuscope_tests::{Browser, root, static_host};
use tempfile::TempDir;

const MADE_UP: &str = "shared/src/metric/sheet/made-up.csv";

/// A browser at `address` of the static site.
async fn open(address: &str) -> Option<Browser> {
    let browser = Browser::start().await?;
    let site = static_host().await;
    browser.open(&format!("{site}#{address}")).await;
    Some(browser)
}

/// Waits until `expression` is true in the page.
async fn until(browser: &Browser, expression: &str) {
    let script = format!("return {expression}");
    let holds = async || (browser.run(&script, vec![]).await == true).then_some(());
    browser.until(expression, holds).await;
}

#[tokio::test]
async fn a_slip_finds_a_kernel_event_whose_page_leads_to_the_cpus_own() {
    let Some(browser) = open("/catalog?cpu=x86/skylake").await else {
        return;
    };
    browser.paste("[name=search]", "cahce-misses:u").await;
    browser
        .find_text(".notice", "matches for cache-misses")
        .await;
    browser
        .click("tbody tr:first-child a", "cache-misses")
        .await;
    browser.find_text(".facts", "LONGEST_LAT_CACHE.MISS").await;

    browser.choose("[name=CPU]", "arm64/arm/neoverse-n1").await;
    browser.click(".facts a", "L1D_CACHE_REFILL").await;
    browser.find_text("h1", "L1D_CACHE_REFILL").await;
}

#[tokio::test]
async fn back_from_an_event_keeps_the_tables_place_and_order() {
    for address in [
        "/catalog?cpu=x86/skylake&kind=event",
        "/catalog/compare?cpu=x86/skylake&to=x86/icelake&kind=event",
    ] {
        let Some(browser) = open(address).await else {
            return;
        };
        browser.click("th button", "Name").await;
        browser.find("th[aria-sort=ascending]").await;
        browser.click("th button", "Name").await;
        browser.find("th[aria-sort=descending]").await;

        let scroller = "document.querySelector('.table .scroll')";
        let script = format!("{scroller}.scrollTop = 2600");
        browser.run(&script, vec![]).await;
        let link = "tr[aria-rowindex='106'] a";
        let name = browser.read(link, "").await;
        browser.click(link, &name).await;
        browser.find_text("h1.item", &name).await;

        browser.client.back().await.unwrap();
        browser.find_text("th[aria-sort=descending]", "Name").await;
        browser.find_text(link, &name).await;
        until(&browser, &format!("{scroller}.scrollTop == 2600")).await;
    }
}

#[tokio::test]
async fn a_comparison_says_when_only_the_name_filter_leaves_it_empty() {
    let Some(browser) = open("/catalog/compare?cpu=x86/skylake&to=x86/icelake&q=qqq").await else {
        return;
    };
    browser.find_text(".notice", "has qqq in its name").await;
}

#[tokio::test]
async fn a_comparison_shows_events_alone_and_saves_every_difference() {
    let Some(browser) = open("/catalog/compare?cpu=x86/skylake&to=x86/icelake&q=taken").await
    else {
        return;
    };
    browser.choose("[name=Kind]", "metric").await;
    browser.find_text("tbody tr:first-child", "metric").await;
    browser.choose("[name=Kind]", "event").await;
    browser.find_text("tbody tr:first-child", "event").await;

    browser.click("button", "Save CSV").await;
    let saved = String::from_utf8(browser.downloaded("differences.csv").await).unwrap();
    assert!(!saved.contains(",metric,"), "{saved}");
    let (_, row) = saved.split_once("BR_INST_RETIRED.NEAR_TAKEN,").unwrap();
    let (row, _) = row.split_once("\nBR_").unwrap();
    assert!(
        row.contains("counters: 0,1,2,3\n") && row.contains("errata: SKL091"),
        "{row}"
    );
}

#[tokio::test]
async fn a_sheets_address_with_an_unknown_column_says_whose_formulas_are_shown() {
    let Some(browser) = open("/sheet?column=ZZZ").await else {
        return;
    };
    browser.drop_files(".drop", &[&root().join(MADE_UP)]).await;
    let warning = browser.read(".notice.warning", "no CPU ZZZ").await;
    assert!(
        warning.contains("The formulas of SPR are shown"),
        "{warning}"
    );
}

#[tokio::test]
async fn a_second_sheet_starts_without_the_choices_that_described_the_first() {
    let Some(browser) = open("/sheet?column=SKL&model=x86/icelake&header_row=3").await else {
        return;
    };
    let model = r#"document.querySelector('[name="Events of"]')?.value"#;
    browser.drop_files(".drop", &[&root().join(MADE_UP)]).await;
    until(&browser, &format!("{model} == 'x86/icelake'")).await;

    let folder = TempDir::new().unwrap();
    let second = folder.path().join("second.csv");
    fs::write(&second, "Key,Level1,SKL\nFE,Only_Here,1\n").unwrap();
    browser.drop_files(".drop", &[&second]).await;
    browser.find_text("tbody tr", "Only_Here").await;
    until(&browser, &format!("{model} == 'x86/skylake'")).await;
}

#[tokio::test]
async fn a_wrong_second_file_leaves_the_good_sheet_in_place() {
    let Some(browser) = open("/sheet").await else {
        return;
    };
    browser.drop_files(".drop", &[&root().join(MADE_UP)]).await;
    browser.find_text("tbody tr", "Frontend_Bound").await;

    browser
        .drop_files(".drop", &[&root().join("Cargo.toml")])
        .await;
    browser.find_text(".notice.error", "Cargo.toml").await;
    browser.find_text(".toolbar b", "made-up.csv").await;
    browser.find_text("tbody tr", "Frontend_Bound").await;
}

#[tokio::test]
async fn a_sheet_with_too_much_to_show_says_what_is_left_out() {
    let Some(browser) = open("/sheet?metric=Sum").await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let sheet = folder.path().join("wide.csv");
    let events: Vec<String> = (0..1600)
        .map(|n| format!("INST_RETIRED.ANY:c{n}"))
        .collect();
    let broken: String = (0..130).map(|n| format!("Info,M{n},Undefined\n")).collect();
    let sum = events.join("+");
    fs::write(&sheet, format!("Key,Level1,SKL\nFE,Sum,{sum}\n{broken}")).unwrap();

    browser.drop_files(".drop", &[&sheet]).await;
    browser.find_text(".notice", "And 30 more problems").await;
    browser.find_text(".notice", "too many dependencies").await;
}
