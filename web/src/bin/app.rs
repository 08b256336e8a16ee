fn main() {
    console_error_panic_hook::set_once();
    pmuscope_web::runs::api::take_token();
    yew::Renderer::<pmuscope_web::app::App>::new().render();
}
