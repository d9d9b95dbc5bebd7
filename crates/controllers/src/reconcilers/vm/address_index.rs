//! One value for each object, found by that object or by an address.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use capv_runtime::Key;

pub struct AddressIndex<T> {
    by_object: HashMap<Key, (Box<[IpAddr]>, T)>,
    by_address: BTreeSet<(IpAddr, Key)>,
}

impl<T> Default for AddressIndex<T> {
    fn default() -> Self {
        Self { by_object: HashMap::new(), by_address: BTreeSet::new() }
    }
}

impl<T> AddressIndex<T> {
    /// Replaces what the object had.
    pub fn insert(&mut self, object: Key, addresses: Vec<IpAddr>, value: T) {
        self.remove(&object);
        self.by_address.extend(addresses.iter().map(|&address| (address, object.clone())));
        self.by_object.insert(object, (addresses.into(), value));
    }

    pub fn remove(&mut self, object: &Key) {
        for address in self.by_object.remove(object).into_iter().flat_map(|(addresses, _)| addresses) {
            self.by_address.remove(&(address, object.clone()));
        }
    }

    pub fn get(&self, object: &Key) -> Option<&T> {
        self.by_object.get(object).map(|(_, value)| value)
    }

    pub fn with_address(&self, address: IpAddr) -> impl Iterator<Item = &T> {
        let entries = self.by_address.range((address, Key::default())..).take_while(move |(its, _)| *its == address);
        entries.filter_map(|(_, object)| self.get(object))
    }
}
