//! Tags. They are attached and checked, never created or detached.

use http::Method;
use serde_json::{Value, json};

use crate::client::rest::{Call, found, messages, strings};
use crate::{Error, MoRef, Result, Session};

const CATEGORIES: &str = "rest/com/vmware/cis/tagging/category";
const TAGS: &str = "rest/com/vmware/cis/tagging/tag";
const ASSOCIATIONS: &str = "rest/com/vmware/cis/tagging/tag-association";

/// Refuses a tag's name where its ID belongs.
pub fn check_tag_ids(tag_ids: &[String]) -> Result<()> {
    let Some(index) = tag_ids.iter().position(|id| !id.starts_with("urn:")) else { return Ok(()) };
    Err(Error::invalid(&format!("tagIDs[{index}]"), &tag_ids[index], "is not a tag's ID, which starts with \"urn:\""))
}

impl Session {
    /// Attaches tags by ID, in one call. Those already attached stay so.
    pub async fn attach_tags(&self, vm: &MoRef, tag_ids: &[String]) -> Result<()> {
        check_tag_ids(tag_ids)?;
        if tag_ids.is_empty() {
            return Ok(());
        }
        let refused =
            |reason: &str| Error::invalid("tagIDs", tag_ids.join(", "), format!("could not be attached: {reason}"));
        let body = json!({"object_id": object_id(vm), "tag_ids": tag_ids});
        match self
            .client
            .rest(Call::post("AttachTags", ASSOCIATIONS, "~action=attach-multiple-tags-to-object", body))
            .await
        {
            Ok(result) if result["success"] == true => Ok(()),
            Ok(result) => Err(refused(&messages(&result["error_messages"]))),
            Err(Error::Fault(fault)) => Err(refused(&fault.to_string())),
            Err(error) => Err(error),
        }
    }

    /// An error for each of the IDs that no tag has.
    pub async fn unknown_tags(&self, tag_ids: &[String]) -> Result<Vec<Error>> {
        let mut errors = Vec::new();
        for (at, id) in tag_ids.iter().enumerate() {
            if found(self.client.rest(Call::new("GetTag", Method::GET, TAGS, &[&format!("id:{id}")])).await)?.is_none()
            {
                errors.push(Error::not_found(&format!("tagIDs[{at}]"), id, "among the tags"));
            }
        }
        Ok(errors)
    }

    /// The ID of the tag `name` in `category`, which is a name or an ID. Errors name `tagCategory` or `name`.
    pub async fn tag_id(&self, category: &str, name: &str) -> Result<String> {
        let fetch = || async {
            let no_category = || Error::not_found("tagCategory", category, "among the tag categories");
            let category_id = if category.starts_with("urn:") {
                category.to_owned()
            } else {
                let ids = self.client.rest(Call::new("ListCategories", Method::GET, CATEGORIES, &[])).await?;
                self.named("GetCategory", CATEGORIES, strings(&ids), category).await?.ok_or_else(no_category)?
            };
            let list =
                Call::post("ListTags", TAGS, "~action=list-tags-for-category", json!({"category_id": category_id}));
            let ids = found(self.client.rest(Call { segments: &[&format!("id:{category_id}")], ..list }).await)?;
            let tag = self.named("GetTag", TAGS, strings(&ids.ok_or_else(no_category)?), name).await?;
            tag.ok_or_else(|| Error::not_found("name", name, &format!("among the tags of category {category:?}")))
        };
        self.caches.tags.get((category.into(), name.into()), fetch).await
    }

    /// Fails with [`Error::Invalid`] unless the tag exists and a tag of its name is attached to every object.
    pub async fn check_tag(&self, category: &str, name: &str, objects: &[MoRef]) -> Result<()> {
        let id = self.tag_id(category, name).await?;
        for object in objects {
            let body = json!({"object_id": object_id(object)});
            let attached =
                self.client.rest(Call::post("ListAttachedTags", ASSOCIATIONS, "~action=list-attached-tags", body));
            let attached = strings(&attached.await?);
            if !attached.contains(&id) && self.named("GetTag", TAGS, attached, name).await?.is_none() {
                self.caches.tags.forget(&(category.into(), name.into()));
                let object = self.client.properties(object, &["name"]).await?;
                let problem = format!("is a tag that is not attached to {} {}", object.moref.kind, object.text("name"));
                return Err(Error::invalid("name", name, problem));
            }
        }
        Ok(())
    }

    /// The first of `ids` whose object is called `name`. The API cannot search.
    async fn named(
        &self,
        call: &'static str,
        path: &'static str,
        ids: Vec<String>,
        name: &str,
    ) -> Result<Option<String>> {
        for id in ids {
            let object = found(self.client.rest(Call::new(call, Method::GET, path, &[&format!("id:{id}")])).await)?;
            if object.is_some_and(|object| object["name"] == name) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }
}

fn object_id(moref: &MoRef) -> Value {
    json!({"type": moref.kind, "id": moref.id})
}
