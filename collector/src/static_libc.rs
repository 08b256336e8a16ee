//! What a binary with glibc inside it needs to run beside another glibc.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// Keeps the look-up of hosts and users to the services that are built in. Any other that
/// /etc/nsswitch.conf names would be loaded from the machine along with its own glibc, and an older
/// one aborts the program.
pub fn keep_to_own_services() {
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings, and no other thread is looking a name up, since `main` calls
        // this first.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
