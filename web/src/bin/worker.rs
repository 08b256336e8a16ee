fn main() {
    pmuscope_web::recording::worker::start();
}
