//! The vDSO, which is in no file. Every process of one kernel has the same, so ours stands for it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

/// Its name in a process's mappings, and so in a recording.
pub const NAME: &str = "[vdso]";

pub fn read() -> Result<Vec<u8>> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let line = maps.lines().find(|line| line.ends_with(NAME));
    let range = line.and_then(|line| line.split(' ').next()?.split_once('-'));
    let (start, end) = range.context("this process has no vDSO")?;
    let start = u64::from_str_radix(start, 16)?;
    let end = u64::from_str_radix(end, 16)?;

    let mut image = vec![0; (end - start) as usize];
    File::open("/proc/self/mem")?.read_exact_at(&mut image, start)?;
    Ok(image)
}
