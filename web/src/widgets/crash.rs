//! What the user sees if the page's own code fails.

use std::panic;

/// After a panic nothing on the page answers any more, so this says why, and what to do.
pub fn report_crashes() {
    panic::set_hook(Box::new(|panic| {
        console_error_panic_hook::hook(panic);
        let Ok(notice) = gloo_utils::document().create_element("div") else {
            return;
        };
        notice.set_class_name("notice error crash");
        notice.set_text_content(Some(&format!(
            "pmuscope has a fault here, and has stopped. Reload the page. ({panic})"
        )));
        // There is nowhere left to report that these failed.
        let _ = notice
            .set_attribute("role", "alert")
            .and_then(|()| gloo_utils::body().prepend_with_node_1(&notice));
    }));
}
