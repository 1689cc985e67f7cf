//! What tells this machine and its processes from others, and how much room it has.

use std::fs;
use std::path::Path;

use nix::errno::Errno;
use nix::sys::statvfs::statvfs;
use nix::unistd::Pid;
use procfs_core::FromRead;
use procfs_core::process::Stat;

/// Its content is the same for all that share a running kernel.
pub const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

pub fn boot_id() -> Option<String> {
    Some(fs::read_to_string(BOOT_ID).ok()?.trim().to_owned())
}

/// The bytes that an ordinary user can still write in a folder.
pub fn free_space(dir: &Path) -> Option<u64> {
    let disk = statvfs(dir).ok()?;
    Some(u128::from(disk.blocks_available()).saturating_mul(disk.fragment_size().into()).try_into().unwrap_or(u64::MAX))
}

/// Names this machine's table of processes.
fn process_table() -> Option<String> {
    let table = format!("{}{}", boot_id()?, fs::read_link("/proc/self/ns/pid").ok()?.display());
    Some(crate::model::digest::hex(table.as_bytes())[..16].to_owned())
}

fn stat(process: &str) -> Option<Stat> {
    Stat::from_file(format!("/proc/{process}/stat")).ok()
}

/// Names this process, and no later one with its number.
pub fn signature() -> Option<String> {
    Some(format!("{} {} {}", process_table()?, std::process::id(), stat("self")?.starttime))
}

/// Whether the process with this signature still runs. `None` if it is not one of this machine.
pub fn is_running(signature: &str) -> Option<bool> {
    let mut words = signature.split(' ');
    words.next().filter(|table| Some(*table) == process_table().as_deref())?;
    let (process, start) = (words.next()?, words.next()?.parse::<u64>().ok()?);
    Some(match stat(process) {
        Some(stat) => stat.state != 'Z' && stat.starttime == start,
        // Another user's process may be hidden.
        None => nix::sys::signal::kill(Pid::from_raw(process.parse().ok()?), None) != Err(Errno::ESRCH),
    })
}

#[cfg(all(test, target_os = "linux"))]
#[test]
fn a_process_is_told_from_an_earlier_one_with_its_number_and_from_one_elsewhere() {
    let own = signature().unwrap();
    assert_eq!(is_running(&own), Some(true));
    assert_eq!(is_running(&format!("{} 1", own.rsplit_once(' ').unwrap().0)), Some(false));
    assert_eq!(is_running(&format!("0000000000000000 {}", own.split_once(' ').unwrap().1)), None);
}
