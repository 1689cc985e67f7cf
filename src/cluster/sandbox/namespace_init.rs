//! The process that makes a sandbox's namespaces and holds them. It is dnsdrill started anew, because a process with
//! several threads cannot change its user namespace.
//!
//! It says "unshared" and waits for its ids to be mapped, then says the number of the sandbox's process 1. When its
//! input ends it kills that process, unless it was told "keep".

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::{Mode, umask};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid, waitpid};
use nix::unistd::{ForkResult, Gid, Pid, Uid, chdir, fork, pivot_root, setgroups, sethostname, setresgid, setresuid};

use super::cgroup::LEAF;

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

#[derive(clap::Args)]
pub struct Options {
    #[arg(long)]
    cgroup: PathBuf,
    #[arg(long)]
    root: PathBuf,
    #[arg(long)]
    data: PathBuf,
    #[arg(long)]
    socket: String,
}

pub fn run(options: &Options) -> Result<()> {
    let mut orders = std::io::stdin().lines();
    fs::write(options.cgroup.join("cgroup.procs"), "0").context("cannot join the cgroup")?;
    let mut leaf = File::options().write(true).open(options.cgroup.join(LEAF).join("cgroup.procs"))?;
    unshare(CloneFlags::CLONE_NEWUSER).context("cannot make a user namespace")?;
    println!("unshared");
    orders.next().context("the owner is gone")??;

    setgroups(&[])?;
    setresgid(Gid::from_raw(0), Gid::from_raw(0), Gid::from_raw(0))?;
    setresuid(Uid::from_raw(0), Uid::from_raw(0), Uid::from_raw(0))?;
    let namespaces = CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWPID
        | CloneFlags::CLONE_NEWCGROUP
        | CloneFlags::CLONE_NEWUTS
        | CloneFlags::CLONE_NEWIPC;
    unshare(namespaces).context("cannot make the namespaces")?;
    leaf.write_all(b"0").context("cannot move within the cgroup")?;

    #[expect(unsafe_code, reason = "only a forked child enters the new PID namespace")]
    // SAFETY: this process has one thread, so its child may do anything.
    let ForkResult::Parent { child } = unsafe { fork() }? else { match become_init(options)? {} };
    writeln!(std::io::stdout(), "{child}").ok();
    // This process can start no thread now, so it watches its owner and its child in turn.
    if !await_keep(child, &mut orders)? {
        kill(child, Signal::SIGKILL).ok();
    }
    waitpid(child, None).ok();
    Ok(())
}

/// Whether the owner said "keep". `false` once the owner or process 1 has gone.
fn await_keep(init: Pid, orders: &mut impl Iterator<Item = std::io::Result<String>>) -> Result<bool> {
    let without_reaping = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    while waitid(Id::Pid(init), without_reaping)? == WaitStatus::StillAlive {
        if poll(&mut [PollFd::new(std::io::stdin().as_fd(), PollFlags::POLLIN)], 500u16).is_ok_and(|ready| ready > 0) {
            return Ok(orders.next().is_some_and(|order| order.is_ok_and(|order| order == "keep")));
        }
    }
    Ok(false)
}

fn become_init(options: &Options) -> Result<Infallible> {
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    umask(Mode::from_bits_truncate(0o022));
    sethostname("dnsdrill-sandbox")?;
    mount_root(&options.root, &options.data)?;
    let mut init = std::process::Command::new("/usr/bin/catatonit");
    init.args(["--", "/usr/local/sbin/boot-engine", &options.socket])
        .env_clear()
        .env("PATH", "/usr/sbin:/usr/bin")
        .stdin(Stdio::null())
        .stdout(std::io::stderr());
    Err(init.exec()).context("cannot start the engine")
}

/// The root is read-only, so that sandboxes can share it. Of the host's devices it gets only harmless ones.
fn mount_root(root: &Path, data: &Path) -> Result<()> {
    let change = |target: &Path, flags| {
        mount(None::<&str>, target, None::<&str>, flags, None::<&str>)
            .with_context(|| format!("cannot remount {}", target.display()))
    };
    let bind = |source: &Path, target: &Path| {
        mount(Some(source), target, None::<&str>, MsFlags::MS_BIND, None::<&str>)
            .with_context(|| format!("cannot bind {}", source.display()))
    };
    let fresh = |kind: &str, target: &str, flags, options: &str| {
        mount(Some(kind), &root.join(target), Some(kind), flags, Some(options))
            .with_context(|| format!("cannot mount /{target}"))
    };
    let kernel = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;

    change(Path::new("/"), MsFlags::MS_REC | MsFlags::MS_PRIVATE)?;
    bind(root, root)?;
    bind(data, &root.join("var/lib/docker"))?;
    fresh("proc", "proc", kernel, "")?;
    fresh("sysfs", "sys", kernel, "")?;
    fresh("cgroup2", "sys/fs/cgroup", kernel, "")?;
    for (target, mode) in [("run", "mode=755"), ("dev", "mode=755"), ("tmp", "mode=1777")] {
        fresh("tmpfs", target, MsFlags::empty(), mode)?;
    }
    let dev = root.join("dev");
    for device in DEVICES {
        File::create(dev.join(device))?;
        bind(&Path::new("/dev").join(device), &dev.join(device))?;
    }
    fs::create_dir(dev.join("pts"))?;
    fs::create_dir(dev.join("shm"))?;
    fresh("devpts", "dev/pts", MsFlags::empty(), "newinstance,ptmxmode=666")?;
    symlink("pts/ptmx", dev.join("ptmx"))?;
    symlink("/proc/self/fd", dev.join("fd"))?;

    // A user namespace may not drop the restrictions that the host's mount has.
    let restrictions = statvfs(root)?.flags() & (FsFlags::ST_NOSUID | FsFlags::ST_NODEV | FsFlags::ST_NOEXEC);
    change(
        root,
        MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY | MsFlags::from_bits_truncate(restrictions.bits()),
    )?;
    chdir(root)?;
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    chdir("/")?;
    change(Path::new("/"), MsFlags::MS_REC | MsFlags::MS_SHARED)
}
