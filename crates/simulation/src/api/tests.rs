use std::time::Duration;

use futures::StreamExt;
use serde_json::{Value, json};

use super::Actor::User;
use super::watch::Selection;
use super::*;

fn store() -> Store {
    let mut store = Store::new("test", Watches::new(500, 0), |_, _| {});
    store.add(User, Object::new(&Id::new(Kind::Namespace, "", "ns"), Value::Null));
    store
}

fn secret(name: &str) -> Object {
    Object::new(&Id::new(Kind::Secret, "ns", name), Value::Null)
}

async fn events(store: &mut Store, version: u64) -> Vec<String> {
    let labels = vec![("wanted".to_owned(), None)];
    let selection = Selection { kind: Kind::Secret, namespace: None, labels, metadata_only: true };
    let lines = store.watches.open(selection, version, Duration::from_secs(1));
    let event = |line: &[u8]| text(&serde_json::from_slice::<Value>(line).unwrap()["type"]).to_owned();
    lines.map(|line| event(&line.unwrap())).collect().await
}

#[test]
fn a_write_to_an_old_version_is_a_conflict_and_one_that_changes_nothing_makes_no_version() {
    let mut store = store();
    let first = store.create(User, secret("a")).unwrap();
    assert_eq!(store.update(User, Object::clone(&first)), Ok(first.clone()));
    store.edit(User, &first.id(), |object| object.data = json!({"key": ""}));
    assert_eq!(store.update(User, Object::clone(&first)), Err(Refusal::Conflict(first.id())));
}

#[test]
fn a_deleted_object_takes_no_new_finalizer_and_goes_with_its_last() {
    let (mut store, mut object) = (store(), secret("a"));
    object.add_finalizer("one");
    let id = store.create(User, object).unwrap().id();
    let mut kept = Object::clone(&store.delete(User, &id, Cascade::Background).unwrap());
    kept.add_finalizer("two");
    assert!(matches!(store.update(User, kept), Err(Refusal::Invalid(_))));
    store.edit(User, &id, |object| object.remove_finalizer("one"));
    assert!(!store.has(&id));
}

#[test]
fn a_namespace_that_is_being_deleted_takes_nothing_new_and_says_why() {
    let mut store = store();
    store.delete(User, &Id::new(Kind::Namespace, "", "ns"), Cascade::Background);
    let status = store.create(User, secret("a")).unwrap_err().status();
    assert_eq!(status["details"]["causes"][0]["reason"], "NamespaceTerminating");
}

#[tokio::test(start_paused = true)]
async fn a_watch_follows_its_selection_from_its_version_unless_that_is_compacted() {
    let mut store = store();
    let (start, id) = (store.version(), secret("a").id());
    store.add(User, secret("a"));
    store.edit(User, &id, |object| *object = object.clone().labelled("wanted", "1"));
    store.edit(User, &id, |object| *object = object.clone().labelled("wanted", "2"));
    store.edit(User, &id, |object| object.metadata.labels.clear());
    assert_eq!(events(&mut store, start).await, ["ADDED", "MODIFIED", "DELETED"]);
    assert_eq!(events(&mut store, start + 3).await, ["DELETED"]);
    store.watches.compact(start + 4);
    assert_eq!(events(&mut store, start).await, ["ERROR"]);
}
