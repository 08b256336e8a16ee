//! What every page owes its user: a small download, the keyboard, and text that stays text.

use std::fs;

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::key::Key;
use pmuscope_tests::{Background, Browser, is_firefox, pmuscope, static_host};
use tempfile::TempDir;

async fn press(browser: &Browser, key: Key, times: usize) {
    let stroke = |keys: KeyActions, _| {
        keys.then(KeyAction::Down { value: key.into() })
            .then(KeyAction::Up { value: key.into() })
    };
    browser
        .client
        .perform_actions((0..times).fold(KeyActions::new("keys".into()), stroke))
        .await
        .unwrap();
}

#[tokio::test]
async fn the_catalog_is_a_small_download_and_comes_only_once() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let data = TempDir::new().unwrap();
    let mut serve = pmuscope();
    serve
        .args(["serve", "--listen", "0", "--hide-token", "--data"])
        .arg(data.path());
    let (_server, url) = Background::start(&mut serve, |line| Some(line.to_owned()));
    // Firefox reports no true size for a repeat visit.
    let visits = if is_firefox() { 1 } else { 2 };
    for max_bytes in [1_500_000, 5_000].into_iter().take(visits) {
        browser.open("about:blank").await;
        browser.open(&format!("{url}#/catalog")).await;
        browser.find("tbody a").await;
        let transferred = browser.transferred().await;
        assert!((1..=max_bytes).contains(&transferred), "{transferred}");
    }
}

#[tokio::test]
async fn a_table_is_entered_walked_and_left_by_keyboard() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!(
            "{}#/catalog?cpu=skylake&q=l2_rqsts.",
            static_host().await
        ))
        .await;
    let third = browser.read("tbody tr:nth-child(3) a", "").await;
    browser.type_into("[name=search]", "").await;
    // Three lists, the table, its five headings, and the first row.
    press(&browser, Key::Tab, 10).await;
    press(&browser, Key::Down, 3).await;
    press(&browser, Key::Up, 1).await;
    browser.find_text("a:focus", &third).await;
    press(&browser, Key::Tab, 1).await;
    browser.find_text("button:focus", "Save CSV").await;

    browser
        .type_into(".scroll", &Key::Down.to_string().repeat(3))
        .await;
    press(&browser, Key::Enter, 1).await;
    browser.find_text("h1.item", &third).await;
}

#[tokio::test]
async fn a_link_leads_to_the_top_of_its_page_and_back_to_its_place() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    browser
        .open(&format!(
            "{}#/catalog/metric?cpu=skylake&name=tma_backend_bound",
            static_host().await
        ))
        .await;
    let scrolled = async || {
        browser
            .run("return scrollY", vec![])
            .await
            .as_f64()
            .unwrap()
    };
    browser
        .click("[data-name='other CPUs'] a", "Cascade Lake")
        .await;
    browser.find_text(".crumbs", "Cascade Lake").await;
    let is_at_top = async || (scrolled().await == 0.0).then_some(());
    browser.until("the top of the page", is_at_top).await;
    browser.client.back().await.unwrap();
    browser
        .until("the place that was left", async || {
            (scrolled().await > 0.0).then_some(())
        })
        .await;
}

#[tokio::test]
async fn names_stay_text_in_the_page_and_in_what_it_saves() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let name = "=1+<img src=x onerror=alert(1)>";
    let sheet = folder.path().join("<i>it's $(x).csv");
    let text = format!("\u{feff}Key;Level1;SKL\r\nFE;{name};A.B / C.D\r\nBE;Other;E.F\r\n");
    fs::write(
        &sheet,
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    browser
        .open(&format!("{}#/sheet", static_host().await))
        .await;
    browser.drop_files(".drop", &[&sheet]).await;
    browser.click("tbody tr", name).await;
    browser.find_text(".dependencies text", name).await;
    browser.click("button", "Save CSV").await;
    assert!(
        String::from_utf8(browser.downloaded("sheet.csv").await)
            .unwrap()
            .contains(&format!("\n'{name},"))
    );

    browser.click("a", "Use it on counts").await;
    browser
        .paste("[name=counts]", "1,,A.B,9,100.00\n4,,C.D,9,100.00\n")
        .await;
    browser.choose("[name='In the sheet']", "SKL").await;
    browser.find_text(".outline li", name).await;
    browser
        .find_text(".command", r"--sheet '<i>it'\''s $(x).csv'")
        .await;
    assert_eq!(
        browser
            .run(
                "return document.querySelectorAll('main img, main i').length",
                vec![]
            )
            .await,
        0
    );
}
