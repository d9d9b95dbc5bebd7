//! Goes through a clone without making it: each name, the clone as a whole, the privileges and the room.

use capv_api::CloneSpec;
use capv_controllers::cache::zones::Zone;
use capv_controllers::reconcilers::shared::zone_check;
use capv_controllers::reconcilers::vm::request;
use capv_runtime::Object;
use capv_vsphere::{CloneRequest, Error, Feature, Lack, PreparedClone, Room, Session};

use super::inventory::Checker;
use super::subject::{Severity, Subject};
use super::suggest::{kind_of, meant};

/// The features of a machine that its clone does not show.
pub fn features(spec: &CloneSpec, zone: Option<&Zone>) -> Vec<Feature> {
    let all = [
        (Feature::HardwareVersion, spec.hardware_version.is_some()),
        (Feature::Tagging, !spec.tag_ids.is_empty()),
        (Feature::HostRules, zone.is_some_and(|zone| zone.domain.spec.topology.hosts.is_some())),
    ];
    all.into_iter().filter_map(|(feature, is_used)| is_used.then_some(feature)).collect()
}

impl Checker<'_> {
    pub(super) async fn rehearse(
        &mut self,
        session: &Session,
        subject: &Subject,
        path: &str,
        mut spec: CloneSpec,
        zone: Option<&Zone>,
    ) {
        zone.inspect(|zone| zone.place(&mut spec));
        let compute_cluster = zone.and_then(|it| it.domain.spec.topology.compute_cluster.clone()).unwrap_or_default();
        let request = match request::clone(&spec) {
            Ok(request) => CloneRequest { name: subject.key.name.clone(), compute_cluster, ..request },
            Err(error) => return self.refused(session, subject, path, error).await,
        };
        if let Some(zone) = zone
            && let Err(error) = zone_check::check_pool(session, &zone.zone.key().name, &request).await
        {
            self.refused(session, subject, path, error).await;
        }
        let errors = match session.prepare_clone(&request).await {
            Ok(clone) => {
                let judged = self.judge(session, subject, path, &request, &clone, &features(&spec, zone)).await;
                let Err(error) = judged else { return };
                return self.add(subject, Severity::Note, path, format!("privileges and room not checked: {error}"));
            }
            // A clone stops at its first wrong name, and one run should show them all.
            Err(first) => [vec![first], session.unknown_names(&request).await].concat(),
        };
        for error in errors {
            self.refused(session, subject, path, error).await;
        }
    }

    async fn judge(
        &mut self,
        session: &Session,
        subject: &Subject,
        path: &str,
        request: &CloneRequest,
        clone: &PreparedClone,
        features: &[Feature],
    ) -> Result<(), Error> {
        if clone.ignored_disk_sizes {
            let message = "a linked clone keeps the template's disk sizes; set cloneMode to fullClone";
            self.add(subject, Severity::Warning, &format!("{path}.diskGiB"), message);
        }
        for Lack { object, privileges, is_for_volumes } in session.missing_privileges(request, clone, features).await? {
            let message = format!("the account lacks {} on {object}", privileges.join(", "));
            match is_for_volumes {
                true => self.add(subject, Severity::Warning, path, message + ", to delete a VM that has volumes"),
                false => self.add(subject, Severity::Error, path, message),
            }
        }
        let Room { needed, free } = session.room_for(clone).await?;
        if needed > free {
            let message =
                format!("one VM can take {} GiB, and the datastore has {} GiB free", needed >> 30, free >> 30);
            self.add(subject, Severity::Warning, &format!("{path}.datastore"), message);
        }
        Ok(())
    }

    pub(super) async fn refused(&mut self, session: &Session, subject: &Subject, path: &str, error: Error) {
        let Error::Invalid { field, value, .. } = &error else {
            return self.add(subject, Severity::Error, path, error.to_string());
        };
        let mut message = error.to_string().strip_prefix(field).unwrap_or_default().trim_start().to_owned();
        if let Some(kind) = kind_of(field).filter(|_| error.is_not_found()) {
            let key = (session.server().to_owned(), kind);
            if !self.paths.contains_key(&key) {
                self.paths.insert(key.clone(), session.paths(kind).await.unwrap_or_default());
            }
            message.extend(meant(value, &self.paths[&key]).map(|meant| format!("; did you mean {meant:?}?")));
        } else if field == "snapshot" {
            message.push_str(". CAPV makes a full clone instead");
        }
        self.add(subject, Severity::Error, &format!("{path}.{field}"), message);
    }
}
