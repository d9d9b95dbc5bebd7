use k8s_openapi::api::core::v1::ConfigMap;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::signals::tests::counting;

const BY_TEAM: Index<ConfigMap> =
    Index { name: "team", key: |map| Some(vec![map.metadata.namespace.as_deref()?, map.label("team")?]) };

fn store() -> (Store<ConfigMap>, Signals) {
    let signals = Signals::default();
    let config =
        StoreConfig { indexes: &[BY_TEAM], prune: |map: &mut ConfigMap| map.data = None, every_version: false };
    (Store::new(config, signals.clone()), signals)
}

fn map(name: &str, uid: u64, version: u64, team: &str) -> ConfigMap {
    serde_json::from_value(json!({"metadata": {
        "namespace": "ns", "name": name, "uid": format!("{name}-{uid}"), "resourceVersion": version.to_string(),
        "labels": {"team": team},
    }}))
    .unwrap()
}

fn held(store: &Store<ConfigMap>, name: &str) -> Option<u64> {
    store.get(&Key::new("ns", name)).map(|object| version(&*object))
}

#[test]
fn the_index_follows_changes() {
    let (store, _) = store();
    store.apply(map("a", 1, 1, "red"));
    store.apply(map("b", 1, 2, "red"));
    store.apply(map("c", 1, 3, "reddish"));
    store.apply(map("a", 1, 4, "blue"));
    let names = |team| store.find(&BY_TEAM, &["ns", team]).iter().map(|map| map.key().name).collect::<Vec<_>>();
    assert_eq!((names("red"), names("blue")), (vec!["b".to_owned()], vec!["a".to_owned()]));
    store.delete(&map("b", 1, 5, "red").metadata);
    assert!(names("red").is_empty());
    assert!(store.find(&BY_TEAM, &["other", "blue"]).is_empty());
}

#[tokio::test]
async fn a_miss_is_a_dependency_and_a_pruned_change_is_not() {
    let (store, signals) = store();
    let (reader, wakes) = counting(&signals);
    reader.pass(async { assert!(store.find(&BY_TEAM, &["ns", "red"]).is_empty()) }).await;
    store.apply(map("a", 1, 1, "blue"));
    assert_eq!(wakes(), 0);
    store.apply(map("a", 1, 2, "red"));
    assert_ne!(wakes(), 0);
    store.apply(ConfigMap { data: Some([("k".into(), "v".into())].into()), ..map("a", 1, 3, "red") });
    assert_eq!((wakes(), held(&store, "a")), (0, Some(3)));
    store.apply(map("a", 1, 4, "blue"));
    assert_ne!(wakes(), 0);
}

#[tokio::test]
async fn a_relist_reports_what_vanished_and_keeps_what_we_wrote_or_cannot_read() {
    let (store, signals) = store();
    for (at, name) in ["kept", "vanished", "unreadable"].into_iter().enumerate() {
        store.apply(map(name, 1, at as u64 + 10, "red"));
    }
    let (reader, wakes) = counting(&signals);
    reader.pass(async { held(&store, "vanished") }).await;
    store.begin_list();
    store.offer(&Arc::new(map("written", 1, 20, "red")));
    store.apply(map("kept", 1, 3, "restored"));
    assert!(store.mark_unreadable(Key::new("ns", "unreadable")));
    store.end_list();
    let now = ["kept", "vanished", "unreadable", "written"].map(|name| held(&store, name));
    assert_eq!(now, [Some(3), None, Some(12), Some(20)]);
    assert_eq!(store.unreadable_in("ns"), Some(Key::new("ns", "unreadable")));
    assert_eq!(wakes(), 1);
}

#[test]
fn a_late_watch_does_not_revive_what_we_found_gone() {
    let (store, _) = store();
    store.apply(map("a", 1, 1, "red"));
    store.forget(&map("a", 1, 1, "red"));
    store.apply(map("a", 1, 2, "red"));
    assert_eq!(held(&store, "a"), None);
    store.delete(&map("a", 1, 3, "red").metadata);
    store.apply(map("a", 2, 4, "red"));
    assert_eq!(held(&store, "a"), Some(4));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// One object is created, edited and deleted. Its watch events arrive in order, and the answers to our own
    /// writes at any time.
    #[test]
    fn never_goes_back_and_ends_at_the_truth(
        deletes in prop::collection::vec(prop::bool::weighted(0.3), 1..12),
        answers in prop::collection::vec(prop::option::of(0usize..12), 0..24),
    ) {
        let (mut history, mut uid, mut exists) = (Vec::new(), 0, false);
        for (at, delete) in deletes.into_iter().enumerate() {
            uid += u64::from(!exists);
            exists = !(delete && exists);
            history.push((map("a", uid, at as u64 + 1, "red"), exists));
        }
        let (store, _) = store();
        let (mut watch, mut newest) = (history.iter(), 0);
        for step in answers.into_iter().chain(history.iter().map(|_| None)) {
            match step.map(|at| history.get(at)).map_or_else(|| (watch.next(), true), |answer| (answer, false)) {
                (Some((object, true)), true) => store.apply(object.clone()),
                (Some((object, false)), true) => store.delete(&object.metadata),
                (Some((object, true)), false) => store.offer(&Arc::new(object.clone())),
                _ => {}
            }
            let now = held(&store, "a").unwrap_or(newest);
            prop_assert!(now >= newest);
            newest = now;
        }
        prop_assert_eq!(held(&store, "a"), exists.then_some(history.len() as u64));
    }
}

#[test]
fn the_echo_of_a_write_needs_no_decoding_unless_it_is_part_of_a_list() {
    let (store, _) = store();
    store.offer(&Arc::new(map("a", 1, 5, "red")));
    for other in [map("a", 1, 6, "red"), map("a", 2, 5, "red"), map("b", 1, 5, "red")] {
        assert!(!store.confirm(&other.metadata));
    }
    assert!(store.confirm(&map("a", 1, 5, "red").metadata));
    // The watch has got that far, so an older answer is no news.
    store.offer(&Arc::new(map("b", 1, 4, "red")));
    assert_eq!(held(&store, "b"), None);

    store.begin_list();
    assert!(!store.confirm(&map("a", 1, 5, "red").metadata));
}

#[tokio::test]
async fn of_an_object_that_is_left_out_the_name_is_kept_while_it_exists() {
    let (store, signals) = store();
    let (key, (reader, wakes)) = (Key::new("ns", "a"), counting(&signals));
    store.apply(map("a", 1, 1, "red"));
    store.leave_out(&map("a", 1, 2, "blue").metadata);
    reader.pass(async { assert!(store.is_left_out(&key)) }).await;
    assert_eq!(
        (held(&store, "a"), store.find(&BY_TEAM, &["ns", "red"]), store.unreadable_in("ns")),
        (None, vec![], None)
    );

    // Our own write brings it back, and the watch is behind.
    store.offer(&Arc::new(map("a", 1, 4, "red")));
    store.leave_out(&map("a", 1, 3, "blue").metadata);
    assert_eq!((store.is_left_out(&key), held(&store, "a"), wakes() > 0), (false, Some(4), true));

    store.leave_out(&map("a", 1, 5, "blue").metadata);
    store.begin_list();
    store.end_list();
    assert!(!store.is_left_out(&key));
}
