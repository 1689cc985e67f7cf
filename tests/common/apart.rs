//! Commands with a cache of their own, so that a test can tell what they have left while other clusters run.
#![allow(dead_code, reason = "each suite uses a part")]

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, Once};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

use super::common::{BINARY, Ran, run};

/// It only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_secs(20 * 60);

#[track_caller]
pub fn eventually(what: impl Fn() -> String, patience: Duration, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < patience, "{}", what());
        sleep(Duration::from_millis(20));
    }
}

pub fn list(dir: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn read(file: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// A run's reasons, if it is inconclusive.
#[track_caller]
pub fn doubts(run: &Value) -> String {
    assert_eq!(run["verdict"], "inconclusive", "{}", run["reasons"]);
    run["reasons"].as_array().unwrap().iter().map(|reason| format!("{}\n", reason.as_str().unwrap())).collect()
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}

pub struct Apart {
    pub dir: TempDir,
    /// For the results, which stay for whoever must find out why the test failed.
    pub out: PathBuf,
    /// The workspaces that have been seen. Cgroups are named after them.
    names: Arc<Mutex<BTreeSet<String>>>,
}

impl Apart {
    /// With an empty cache.
    pub fn bare() -> Self {
        Self::within(&std::env::temp_dir())
    }

    /// With hard links to what the usual cache has built.
    pub fn with_sandbox() -> Self {
        static BUILT: Once = Once::new();
        BUILT.call_once(|| drop(run(Command::new(BINARY).args(["sandbox", "--", "true"])).exits(0)));
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let caches = variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".cache"));
        let usual = variable("DNSDRILL_CACHE").unwrap_or(caches.join("dnsdrill"));
        let apart = Self::within(&usual);
        fs::create_dir(apart.path("v1")).unwrap();
        run(Command::new("cp").arg("-al").arg(usual.join("v1/entries")).arg(apart.path("v1"))).exits(0);
        apart
    }

    fn within(parent: &Path) -> Self {
        let dir = tempfile::tempdir_in(parent).unwrap();
        fs::create_dir(dir.path().join("tmp")).unwrap();
        let test = std::thread::current().name().unwrap().replace("::", "-");
        let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runs").join(test);
        fs::remove_dir_all(&out).ok();
        Self { dir, out, names: Arc::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// It finds no Docker but one that the test gives it.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("DNSDRILL_CACHE", self.dir.path()).env("TMPDIR", self.path("tmp"));
        command.env("DOCKER_HOST", format!("unix://{}", self.path("no-docker").display()));
        command.env_remove("DOCKER_CONTEXT").env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    pub fn dnsdrill(&self, arguments: &str) -> Command {
        let mut command = self.command(BINARY);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn scenario(&self, arguments: &str) -> Command {
        let mut command = self.dnsdrill(&format!("scenario --format json {arguments} --out"));
        command.arg(&self.out);
        command
    }

    pub fn report(&self) -> Ran {
        let into = tempfile::tempdir_in(self.dir.path()).unwrap();
        run(self.dnsdrill("report --format json --out").arg(into.path()).arg(&self.out))
    }

    /// In a process group of its own, as a shell would.
    pub fn start(&self, command: &mut Command) -> Job {
        let stdout = tempfile::NamedTempFile::new_in(self.dir.path()).unwrap();
        command.process_group(0).stdin(Stdio::null()).stdout(File::create(&stdout).unwrap()).stderr(Stdio::piped());
        let (mut child, said) = (command.spawn().unwrap(), Arc::<Mutex<String>>::default());
        let (stderr, log) = (BufReader::new(child.stderr.take().unwrap()), said.clone());
        let (names, work) = (self.names.clone(), self.path("v1/work"));
        let listener = spawn(move || {
            for line in stderr.lines().map_while(Result::ok) {
                eprintln!("{line}");
                let name = |dir: &PathBuf| format!("/dnsdrill-{}", dir.file_name().unwrap().display());
                names.lock().unwrap().extend(list(&work).iter().map(name));
                *log.lock().unwrap() += &(line + "\n");
            }
        });
        Job { child, stdout, said, listener }
    }

    fn is_ours(&self, cgroup: &str) -> bool {
        self.names.lock().unwrap().iter().any(|name| cgroup.contains(name))
    }

    /// Those in this cache's sandboxes, and those that have inherited its name. Each comes with its command line.
    pub fn processes(&self) -> Vec<(Pid, String)> {
        let mark = format!("DNSDRILL_CACHE={}\0", self.dir.path().display());
        let ours = |process: PathBuf| {
            let id = Pid::from_raw(process.file_name()?.to_str()?.parse().ok()?);
            let line = read(process.join("cmdline")).replace('\0', " ");
            let is_ours = read(process.join("environ")).contains(&mark) || self.is_ours(&read(process.join("cgroup")));
            (is_ours && !line.is_empty()).then_some((id, line))
        };
        list("/proc").into_iter().filter_map(ours).collect()
    }

    pub fn dockerd(&self) -> Pid {
        self.processes().into_iter().find(|(_, line)| line.starts_with("dockerd ")).unwrap().0
    }

    /// After a kill they end by themselves, though not in the same instant.
    #[track_caller]
    pub fn await_no_process(&self) {
        eventually(|| format!("{:#?}", self.processes()), Duration::from_secs(60), || self.processes().is_empty());
    }

    /// No process, mount, cgroup, workspace, half-built entry or temporary file.
    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        let mounts = read("/proc/self/mounts");
        let hierarchy = mounts.lines().find(|line| line.contains(" cgroup2 ")).and_then(|line| line.split(' ').nth(1));
        let cgroups = hierarchy.into_iter().flat_map(list).filter(|path| self.is_ours(&path.to_string_lossy()));
        let files = ["v1/work", "v1/partial", "tmp"].into_iter().flat_map(|dir| list(self.path(dir)));
        let mut left: Vec<String> = cgroups.chain(files).map(|path| path.display().to_string()).collect();
        left.extend(mounts.lines().filter(|line| line.contains(self.dir.path().to_str().unwrap())).map(str::to_owned));
        left.extend(self.processes().into_iter().map(|(_, line)| line));
        assert!(left.is_empty(), "{left:#?}");
    }
}

impl Drop for Apart {
    /// A test that failed may have left a cgroup.
    fn drop(&mut self) {
        self.dnsdrill("clean").env("PATH", "").output().ok();
    }
}

pub struct Job {
    child: Child,
    stdout: tempfile::NamedTempFile,
    said: Arc<Mutex<String>>,
    listener: std::thread::JoinHandle<()>,
}

impl Job {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn said(&self) -> String {
        self.said.lock().unwrap().clone()
    }

    /// Waits until the progress has said something, and then a while longer.
    #[track_caller]
    pub fn after(self, words: &str, delay_ms: u64) -> Self {
        eventually(|| self.said(), PATIENCE, || self.listener.is_finished() || self.said().contains(words));
        assert_says(&self.said(), words);
        sleep(Duration::from_millis(delay_ms));
        self
    }

    /// To the whole group, as a terminal does. Impatient people press it twice.
    pub fn signal(self, signal: Signal) -> Ran {
        for _ in 0..2 {
            killpg(Pid::from_raw(self.id() as i32), signal).ok();
            sleep(Duration::from_millis(100));
        }
        self.end()
    }

    #[track_caller]
    pub fn end(mut self) -> Ran {
        eventually(|| format!("it never ended:\n{}", self.said()), PATIENCE, || self.listener.is_finished());
        Ran { code: self.child.wait().unwrap().code(), stdout: read(self.stdout.path()), stderr: self.said() }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
