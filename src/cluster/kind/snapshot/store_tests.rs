use std::os::unix::fs::PermissionsExt;

use rstest::rstest;
use tempfile::TempDir;

use super::*;
use crate::cluster::kind::network::Network;
use crate::model::{Micros, SECOND};

const DAY: Micros = 24 * 60 * 60 * SECOND;

fn store() -> (TempDir, SnapshotStore) {
    let dir = tempfile::tempdir().unwrap();
    let store = SnapshotStore::new(Cache::within(dir.path()).unwrap(), dir.path().to_owned());
    (dir, store)
}

fn key(name: &str) -> Key {
    Key(name.to_owned())
}

fn snapshot(subnet: u8, age: Micros) -> Snapshot {
    Snapshot {
        saved_at: now() - age,
        network: Network { name: "cluster".to_owned(), subnet, with_ipv6: false },
        kubeconfig: "a key".to_owned(),
        containers: Vec::new(),
        inventory: Default::default(),
    }
}

fn last_use(file: &Path, ago: Duration) {
    File::open(file).unwrap().set_modified(SystemTime::now() - ago).unwrap();
}

fn subnets_of(store: &SnapshotStore, name: &str) -> Vec<u8> {
    let mut found: Vec<u8> =
        store.find(&key(name)).iter().map(|it| it.load().unwrap().unwrap().network.subnet).collect();
    found.sort();
    found
}

#[test]
fn a_key_finds_its_own_snapshots_and_every_subnet_is_reserved() {
    let (_dir, store) = store();
    for (name, subnet) in [("a", 1), ("a", 200), ("ab", 7)] {
        store.put(&key(name), &snapshot(subnet, 0)).unwrap();
    }
    store.put_failure(&key("a"), "no").unwrap();
    assert_eq!(subnets_of(&store, "a"), [1, 200]);
    assert_eq!(store.subnets().iter().map(|subnet| u32::from(*subnet)).sum::<u32>(), 208);
}

#[test]
fn only_the_owner_can_read_them_whatever_the_folder_allowed_before() {
    let (_dir, store) = store();
    store.cache.make_dir(&store.cache.snapshots_dir()).unwrap();
    store.put(&key("a"), &snapshot(1, 0)).unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&store.cache.snapshots_dir()), mode(&store.find(&key("a"))[0].0)), (0o700, 0o600));
}

#[rstest]
#[case(8 * DAY, |text| text, "over a week old")]
#[case(-DAY, |text| text, "clock has not reached")]
#[case(0, |text: String| text.replace("a key", "a kez"), "damaged")]
#[case(0, |text: String| text[..text.len() - 1].to_owned(), "damaged")]
#[case(0, |_| String::new(), "damaged")]
fn one_that_is_old_or_changed_is_refused(#[case] age: Micros, #[case] change: fn(String) -> String, #[case] why: &str) {
    let (_dir, store) = store();
    store.put(&key("a"), &snapshot(1, age)).unwrap();
    let stored = &store.find(&key("a"))[0];
    fs::write(&stored.0, change(fs::read_to_string(&stored.0).unwrap())).unwrap();
    let error = stored.load().map(drop).unwrap_err().to_string();
    assert!(error.contains(why), "{error}");
    stored.discard();
    assert!(stored.load().unwrap().is_none());
}

#[test]
fn the_one_that_was_used_longest_ago_makes_room() {
    let (_dir, store) = store();
    for subnet in 0..128 {
        store.put(&key("a"), &snapshot(subnet, 0)).unwrap();
        last_use(&store.find(&key("a"))[0].0, Duration::from_secs(1000 - u64::from(subnet)));
    }
    store.find(&key("a")).last().unwrap().mark_used();
    store.put(&key("a"), &snapshot(128, 0)).unwrap();
    assert_eq!(subnets_of(&store, "a"), [0].into_iter().chain(2..=128).collect::<Vec<_>>());
}

#[rstest]
#[case(512 << 20, 60)]
#[case(1, 8 * 24 * 60 * 60)]
fn so_does_one_that_is_too_large_or_was_not_used_for_a_week(#[case] bytes: u64, #[case] seconds_ago: u64) {
    let (_dir, store) = store();
    store.put(&key("a"), &snapshot(1, 0)).unwrap();
    let file = &store.find(&key("a"))[0].0;
    File::options().write(true).open(file).unwrap().set_len(bytes).unwrap();
    last_use(file, Duration::from_secs(seconds_ago));
    store.put(&key("b"), &snapshot(2, 0)).unwrap();
    assert_eq!(store.subnets(), [2]);
}

#[test]
fn a_failure_is_remembered_for_an_hour() {
    let (_dir, store) = store();
    store.put_failure(&key("a"), "etcd is gone").unwrap();
    assert_eq!(
        (store.recent_failure(&key("a")).as_deref(), store.recent_failure(&key("b"))),
        (Some("etcd is gone"), None)
    );
    last_use(&store.files()[0].0, Duration::from_secs(61 * 60));
    assert_eq!(store.recent_failure(&key("a")), None);
}

#[test]
fn emptying_the_cache_removes_them() {
    let (_dir, store) = store();
    store.put(&key("a"), &snapshot(1, 0)).unwrap();
    assert!(store.cache.empty().unwrap());
    assert!(!store.cache.snapshots_dir().exists() && !store.cache.empty().unwrap());
}
