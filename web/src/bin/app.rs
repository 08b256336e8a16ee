fn main() {
    pmuscope_web::widgets::report_crashes();
    pmuscope_web::runs::api::take_token();
    yew::Renderer::<pmuscope_web::app::App>::new().render();
}
