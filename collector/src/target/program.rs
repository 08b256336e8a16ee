//! Checks of a command's program, made before any file is written for it.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, bail};

/// Refuses a `program` that does not exist. If it is to be `measured`, this also refuses one whose
/// counters the kernel would remove.
pub fn check_program(program: &OsStr, measured: bool) -> Result<()> {
    match which::which(program) {
        Err(which::Error::CannotFindBinaryPath) => {
            bail!(
                "can't run `{}`: there is no such program, or it may not be executed",
                program.display()
            )
        }
        Ok(path) if measured && sheds_counters(&path) => bail!(
            "the kernel takes the counters off {}, as it is setuid, setgid, has capabilities or \
             may not be read: run pmuscope as the user that it becomes, or measure the whole \
             machine with -a",
            path.display()
        ),
        _ => Ok(()),
    }
}

/// Whether the kernel would silently drop the task's events at `exec`. It does so if the program
/// gains privileges, or if the user may not read its file.
fn sheds_counters(path: &Path) -> bool {
    let (Ok(file), Ok(name)) = (path.metadata(), CString::new(path.as_os_str().as_bytes())) else {
        return false;
    };
    // SAFETY: the first two have no arguments. The third gets two strings that end in a NUL, and
    // writes nothing.
    let (user, group, capability_bytes) = unsafe {
        let attribute = c"security.capability".as_ptr();
        (
            libc::geteuid(),
            libc::getegid(),
            libc::getxattr(name.as_ptr(), attribute, std::ptr::null_mut(), 0),
        )
    };
    let has = |bits| file.mode() & bits == bits;
    (has(libc::S_ISUID) && file.uid() != user)
        || (has(libc::S_ISGID | libc::S_IXGRP) && file.gid() != group)
        || (capability_bytes > 0 && user != 0)
        || File::open(path).is_err()
}
