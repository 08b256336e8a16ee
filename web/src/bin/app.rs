fn main() {
    pmuscope_web::widgets::report_crashes();
    pmuscope_web::runs::api::take_token();
    pmuscope_web::scroll::watch_links();
    yew::Renderer::<pmuscope_web::app::App>::new().render();
}
