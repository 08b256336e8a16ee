//! Trends, from the API and in the page.

use pmuscope_tests::Browser;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::service::{HOUR_MS, START_MS, store_two_services};
use crate::support::Server;
use crate::{entries, store_run, text};

#[test]
fn a_planted_regression_is_found_with_its_function_and_noise_is_quiet() {
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    store_two_services(&server, folder.path());
    let changed = |query: &str| {
        let (_, trend) = server.call(&format!("GET api/trend?{query}"), Value::Null);
        let mut quantities = trend["quantities"].as_array().unwrap().clone();
        assert_eq!(quantities.len(), 3, "{trend}");
        quantities.retain(|it| it["shifts"] != json!([]));
        quantities
    };

    assert_eq!(changed("label=service%3Dquiet"), Vec::<Value>::new());
    let over_time = changed("label=service%3Dapi");
    assert_eq!(
        Vec::from_iter(over_time.iter().map(|it| text(&it["name"]))),
        ["cycles:u", "parse"]
    );
    for (quantity, planted) in over_time.iter().zip([0.1, 0.25]) {
        let [shift] = &quantity["shifts"].as_array().unwrap()[..] else {
            panic!("{quantity}");
        };
        assert_eq!(shift["times_ms"][1], START_MS + 40 * HOUR_MS);
        assert!(
            (shift["change"].as_f64().unwrap() - planted).abs() < 0.02,
            "{shift}"
        );
    }
    assert_eq!(
        changed("by=build")[1]["shifts"][0]["labels"],
        json!(["b1", "b2"])
    );

    let (_, by_build) = server.call("GET api/trend?by=build&of=eval&per=second", Value::Null);
    assert_eq!(
        by_build["notes"],
        json!(["Left out 60 runs: no label build."])
    );
    let rate = by_build["series"]["points"][0]["value"].as_f64().unwrap();
    assert!((5.9e6..6.1e6).contains(&rate), "{rate}");
    for query in ["per=fortnight", "since=7", "colour=red"] {
        assert_eq!(
            server
                .call(&format!("GET api/trend?{query}"), Value::Null)
                .0,
            400
        );
    }
}

#[tokio::test]
async fn a_click_on_the_change_opens_the_comparison_that_names_the_function() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    browser.open(&format!("{}#/trends", server.url)).await;
    browser.find_text(".notice", "No runs yet").await;
    store_two_services(&server, folder.path());

    browser
        .open(&format!("{}#/trends?label=service%3Dquiet", server.base))
        .await;
    browser.find_text(".notice", "has not changed").await;
    browser.click("button.filter", "service=quiet").await;
    browser.find_text("h2", "In 120 runs").await;
    browser
        .choose("select[name='Only with']", "service=api")
        .await;
    browser.find_text("h2", "In 60 runs, 2 of 3 changed").await;
    browser
        .find_text(".shifts li", "Functions that changed with it: parse +2")
        .await;

    browser.click("a.shift", "%").await;
    browser
        .find_text("[data-side=Before]", "40 recordings")
        .await;
    browser
        .find_text("[data-side=After]", "20 recordings")
        .await;
    browser.find_text("h2", "The hottest lines of parse").await;

    browser.client.back().await.unwrap();
    browser.find_text("h2", "In 60 runs").await;
    browser.click("tbody tr", "eval").await;
    browser.find_text(".trend figcaption", "eval").await;
    browser.find_text(".notice", "has not changed").await;
    browser.choose("select[name=Over]", "build").await;
    browser.click("tbody tr", "b1 → b2").await;
    browser.click(".shifts a", "Compare before and after").await;
    browser
        .find_text("[data-side=After]", "build=b2: 20 recordings")
        .await;
    browser.find_text("h2", "The hottest lines of parse").await;

    // One recording gets its names from the server too.
    let id = text(&entries(&server, "limit=1").unwrap()[0]["id"]);
    browser.open(&format!("{}#/runs/{id}", server.base)).await;
    browser.click("nav a", "Functions").await;
    browser.find_text("tbody tr", "parse").await;
    browser.click("button", "Pin").await;
    browser.find_text("button", "Unpin").await;
    assert_eq!(entries(&server, "limit=1").unwrap()[0]["pinned"], true);
}

#[tokio::test]
async fn counts_are_drawn_and_a_label_stays_text() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let server = Server::start(&folder.path().join("data"), &[]);
    for name in ["a", "b"] {
        store_run(
            &server,
            folder.path(),
            name,
            &[&format!("--label=build=<b>{name}&")],
        );
    }
    browser
        .open(&format!("{}#/runs?host=db1", server.url))
        .await;
    browser.click("a", "Show their trends").await;
    browser.find_text("button.filter", "host: db1").await;
    browser.choose("select[name=Over]", "build").await;
    browser.find_text(".trend svg text", "<b>a&").await;
    browser.find_text(".notice", "at least six runs").await;
    browser.find_text("tbody tr", "6,021").await;
}
