//! Everything of one kind, for telling a user what a wrong name may have meant.

use super::{Kind, glob::Glob};
use crate::{Result, Session};

impl Session {
    /// The path of every object of `kind`. It walks the whole inventory.
    pub async fn paths(&self, kind: Kind) -> Result<Vec<String>> {
        let found = self.search(kind, vec![self.root().await?], &Glob::new("*")).await?;
        Ok(found.into_iter().map(|found| found.path).filter(|path| !path.is_empty()).collect())
    }
}
