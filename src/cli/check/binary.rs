//! Asks a real CoreDNS whether it loads a Corefile.
//!
//! A Corefile can read files, start programs and send queries, and may come from a stranger's pull request. So the program
//! runs in namespaces of its own, with no network, and in a root that holds only itself and that Corefile.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, TryStreamExt};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::cli::exit::bad_input;
use crate::cluster::images::{coredns_version, shared_objects};
use crate::dns::corefile::Version;
use crate::dns::lint::{Answer, Question};
use crate::host::{Command, scratch_dir};

/// Without the API, the plugin `kubernetes` holds the start up for 5 s, in which the program sleeps.
const AT_ONCE: usize = 24;
const DEADLINE: Duration = Duration::from_secs(60);
/// Every address can be listened on, and none can be reached.
const CONFINE: &str = r#"for family in ipv4 ipv6; do echo 1 >"/proc/sys/net/$family/ip_nonlocal_bind"; done 2>/dev/null
exec "$0" --root="$1" --pid --fork --kill-child /coredns "$2" "$3" 2>&1"#;
/// What any pod has.
const OF_A_POD: [(&str, &str); 3] = [
    ("etc/hosts", "127.0.0.1 localhost\n"),
    ("etc/resolv.conf", "nameserver 192.0.2.53\n"),
    ("var/run/secrets/kubernetes.io/serviceaccount/token", "none"),
];
/// It says these only once all plugins have been set up.
const SIGNS_OF_LOADING: [&str; 3] = ["CoreDNS-", "[INFO] plugin/kubernetes: waiting for Kubernetes API", "Listen: "];

pub struct Binary {
    pub version: Version,
    /// Has the program and its libraries, which each root links to.
    dir: TempDir,
    files: Vec<PathBuf>,
    unshare: PathBuf,
}

fn place(root: &Path, path: &Path) -> Result<PathBuf> {
    let inside: PathBuf = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    let place = root.join(inside);
    fs::create_dir_all(place.parent().context("a file has no name")?)?;
    Ok(place)
}

impl Binary {
    pub async fn confine(path: &Path) -> Result<Self> {
        let refuse = |error: anyhow::Error| bad_input(format!("cannot use {} as CoreDNS: {error:#}", path.display()));
        let program = fs::canonicalize(path).map_err(|error| refuse(error.into()))?;
        let version = coredns_version(&program).await.map_err(refuse)?;
        let unshare = which::which("unshare").context("--coredns-binary needs unshare, of util-linux")?;
        let mut binary = Self { version, dir: scratch_dir()?, files: Vec::new(), unshare };
        let shared = shared_objects(Command::new(&program).arg("-version")).await?;
        let libraries = shared.iter().flat_map(|it| it.places().into_iter().map(|place| (place, Path::new(&it.path))));
        for (inside, source) in libraries.chain([("coredns".to_owned(), program.as_path())]) {
            fs::copy(source, place(&binary.dir.path().join("program"), Path::new(&inside))?)?;
            binary.files.push(inside.into());
        }
        let (root, hint) = (binary.root()?, "help: it needs Linux with user namespaces, or root");
        let started = binary.command(root.path(), ["-version", "-version"]).run().await;
        started.map_err(|error| anyhow!("cannot run CoreDNS in namespaces of its own: {error:#}\n  {hint}"))?;
        Ok(binary)
    }

    fn root(&self) -> Result<TempDir> {
        let root = tempfile::tempdir_in(self.dir.path())?;
        for file in &self.files {
            fs::hard_link(place(&self.dir.path().join("program"), file)?, place(root.path(), file)?)?;
        }
        OF_A_POD
            .iter()
            .try_for_each(|(file, text)| anyhow::Ok(fs::write(place(root.path(), Path::new(file))?, text)?))?;
        Ok(root)
    }

    fn command(&self, root: &Path, arguments: [&str; 2]) -> Command {
        let api = [("KUBERNETES_SERVICE_HOST", "192.0.2.1"), ("KUBERNETES_SERVICE_PORT", "443")];
        (Command::new(&self.unshare).configure(|command| command.env_clear().envs(api)))
            .args(["--map-root-user", "--net", "/bin/sh", "-c", CONFINE])
            .args([&self.unshare, root])
            .args(arguments)
    }

    pub async fn answer(&self, questions: Vec<Question>) -> Result<HashMap<Question, Answer>> {
        let ask = async |question: Question| anyhow::Ok((self.ask(&question).await?, question));
        let questions: HashSet<Question> = questions.into_iter().collect();
        let answers = futures::stream::iter(questions).map(ask).buffer_unordered(AT_ONCE);
        answers.map_ok(|(answer, question)| (question, answer)).try_collect().await
    }

    async fn ask(&self, Question(files): &Question) -> Result<Answer> {
        let (root, mut places) = (self.root()?, Vec::new());
        for (path, text) in files {
            let place = place(root.path(), path)?;
            // It may be a link to the program.
            fs::remove_file(&place).ok();
            fs::write(&place, text)?;
            places.push(Path::new("/").join(place.strip_prefix(root.path())?));
        }
        let mut running = self.command(root.path(), ["-conf", &places[0].to_string_lossy()]).spawn()?;
        let mut lines = BufReader::new(running.child.stdout.take().context("it has no output")?).split(b'\n');
        let listen = async {
            let mut said = None;
            while let Some(line) = lines.next_segment().await? {
                let line = String::from_utf8_lossy(&line).into_owned();
                if SIGNS_OF_LOADING.iter().any(|sign| line.starts_with(sign)) {
                    return anyhow::Ok(Answer::Loads);
                }
                let is_noise = line.starts_with(['[', ' ', '\t'])
                    || line.starts_with("maxprocs")
                    || line.contains(".go:")
                    || line.is_empty();
                said = said.or((!is_noise).then_some(line));
            }
            Ok(match said {
                Some(said) if ["no such file", "executable file not found"].iter().any(|it| said.contains(it)) => {
                    Answer::Unknown(format!("it lacks a file that the pod may have: {said}"))
                }
                Some(said) => Answer::Refused(said),
                None => Answer::Unknown("it ended without a word".to_owned()),
            })
        };
        tokio::time::timeout(DEADLINE, listen)
            .await
            .unwrap_or_else(|_| Ok(Answer::Unknown("it did not start in time".to_owned())))
    }
}
