//! What the hub remembers. Each entry is a file, on disk before any client has seen its content.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;

use super::request::{Request, Resource};
use crate::dns::manifest::{name, text_at};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Key {
    /// A response that is stored whole.
    Document(String),
    /// One component's view of some objects of one kind.
    View { component: String, kind: String, namespace: String, selection: Selection },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Selection {
    Named(String),
    /// kubelet lists each ConfigMap by its name, so the selectors are part of the key.
    Listed {
        labels: String,
        fields: String,
    },
}

impl Key {
    pub fn of(request: &Request, resource: &Resource) -> Self {
        let selector = |name| request.parameter(name).unwrap_or_default().to_owned();
        let listed = || Selection::Listed { labels: selector("labelSelector"), fields: selector("fieldSelector") };
        Key::View {
            component: request.component.clone(),
            kind: resource.kind.clone(),
            namespace: resource.namespace.clone(),
            selection: resource.name.clone().map_or_else(listed, Selection::Named),
        }
    }

    /// The key under which the same component would get this object alone.
    pub fn narrowed_to(&self, object: &Value) -> Self {
        let mut key = self.clone();
        if let Key::View { namespace, selection, .. } = &mut key {
            *namespace = text_at(object, "metadata/namespace").to_owned();
            *selection = Selection::Named(name(object).to_owned());
        }
        key
    }

    fn owner(&self) -> Option<(&str, &str)> {
        match self {
            Key::Document(_) => None,
            Key::View { component, kind, .. } => Some((component, kind)),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The objects' `kind`, where it is known.
    pub kind: String,
    pub objects: Vec<Value>,
}

pub struct Cache {
    dir: PathBuf,
    entries: Mutex<BTreeMap<Key, Entry>>,
}

pub fn is_same(a: &Value, b: &Value) -> bool {
    name(a) == name(b) && text_at(a, "metadata/namespace") == text_at(b, "metadata/namespace")
}

pub fn revision(object: &Value) -> u64 {
    text_at(object, "metadata/resourceVersion").parse().unwrap_or(0)
}

impl Cache {
    /// A file that is torn is left out, as if it had never been written.
    pub fn open(dir: PathBuf) -> Result<Self> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&dir)
            .with_context(|| format!("cannot create {}", dir.display()))?;
        let files = fs::read_dir(&dir)?.flatten().map(|file| file.path());
        let whole = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        let entries =
            whole.filter_map(|path| serde_json::from_slice::<(Key, Entry)>(&fs::read(path).ok()?).ok()).collect();
        Ok(Self { dir, entries: Mutex::new(entries) })
    }

    pub async fn get(&self, key: &Key) -> Option<Entry> {
        self.entries.lock().await.get(key).cloned()
    }

    /// The newest copy of an object that this component has seen in any of its views.
    pub async fn object(&self, component: &str, resource: &Resource) -> Option<Value> {
        let entries = self.entries.lock().await;
        let views = entries.iter().filter(|(key, _)| key.owner() == Some((component, &resource.kind)));
        let wanted = |object: &&Value| {
            Some(name(object)) == resource.name.as_deref()
                && text_at(object, "metadata/namespace") == resource.namespace
        };
        views.flat_map(|(_, entry)| &entry.objects).filter(wanted).max_by_key(|object| revision(object)).cloned()
    }

    /// The `kind` of a resource's objects, if any component has seen it.
    pub async fn kind_of(&self, resource: &str) -> Option<String> {
        let entries = self.entries.lock().await;
        let views = entries.iter().filter(|(key, _)| key.owner().is_some_and(|(_, kind)| kind == resource));
        views.map(|(_, entry)| entry.kind.clone()).find(|kind| !kind.is_empty())
    }

    /// `change` gets `None` for an entry that does not exist, and leaves `None` to remove it.
    pub async fn update(&self, key: Key, change: impl FnOnce(&mut Option<Entry>)) -> Result<()> {
        let mut entries = self.entries.lock().await;
        let mut entry = entries.get(&key).cloned();
        change(&mut entry);
        if entry.as_ref() == entries.get(&key) {
            return Ok(());
        }
        let (dir, path) =
            (self.dir.clone(), self.dir.join(crate::model::digest::hex(&serde_json::to_vec(&key)?) + ".json"));
        let content = entry.as_ref().map(|entry| serde_json::to_vec(&(&key, entry))).transpose()?;
        let write = move || {
            match content {
                None => fs::remove_file(&path).or_else(|error| if path.exists() { Err(error) } else { Ok(()) })?,
                Some(content) => {
                    let mut file = tempfile::NamedTempFile::new_in(&dir)?;
                    file.write_all(&content)?;
                    file.as_file().sync_data()?;
                    file.persist(&path)?;
                }
            }
            File::open(&dir)?.sync_all()
        };
        tokio::task::spawn_blocking(write).await?.context("cannot write to the hub's cache")?;
        match entry {
            Some(entry) => entries.insert(key, entry),
            None => entries.remove(&key),
        };
        Ok(())
    }
}
