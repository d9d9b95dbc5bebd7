//! Map keys that stand for secrets without holding them.

use aws_lc_rs::digest::{Context, SHA256};

pub(crate) type Digest = [u8; 32];

pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> Digest {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&part.len().to_le_bytes());
        context.update(part.as_bytes());
    }
    let mut key = Digest::default();
    key.copy_from_slice(context.finish().as_ref());
    key
}
