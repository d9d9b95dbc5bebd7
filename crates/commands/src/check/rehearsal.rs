//! Goes through a clone without making it: each name, the clone as a whole, the privileges and the room.

use capv_api::CloneSpec;
use capv_controllers::cache::zones::Zone;
use capv_controllers::reconcilers::shared::zone_check;
use capv_controllers::reconcilers::vm::{request, wrong_names};
use capv_runtime::Object;
use capv_vsphere::{CloneRequest, Error, Feature, Lack, PreparedClone, Room, Session};

use super::finding::{Code, Finding};
use super::inventory::{Checker, code_of};
use super::subject::Subject;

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
        let mut errors = session.unknown_tags(&spec.tag_ids).await.unwrap_or_else(|error| vec![error]);
        match session.prepare_clone(&request).await {
            Ok(clone) => {
                if let Ok(version @ 1..) = request::hardware_version(&spec)
                    && version < clone.hardware_version
                {
                    let message = format!(
                        "is below the template's vmx-{}, and a VM cannot be downgraded",
                        clone.hardware_version
                    );
                    self.add(subject, Code::InvalidValue, &format!("{path}.hardwareVersion"), message);
                }
                match self.judge(session, subject, path, &request, &clone, &features(&spec, zone)).await {
                    Err(error @ Error::Unreachable { .. }) => errors.push(error),
                    Err(error) => {
                        self.add(subject, Code::NotChecked, path, format!("privileges and room not checked: {error}"))
                    }
                    Ok(()) => {}
                }
            }
            Err(first) => errors.extend(wrong_names::all(session, &request, first).await),
        }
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
            self.add(subject, Code::DiskSizeIgnored, &format!("{path}.diskGiB"), message);
        }
        for Lack { object, privileges, is_for_volumes } in session.missing_privileges(request, clone, features).await? {
            let message = format!("the account lacks {} on {object}", privileges.join(", "));
            match is_for_volumes {
                true => {
                    self.add(subject, Code::MissingVolumePrivilege, path, message + ", to delete a VM that has volumes")
                }
                false => self.add(subject, Code::MissingPrivilege, path, message),
            }
        }
        let Room { needed, free } = session.room_for(clone).await?;
        if needed > free {
            let message =
                format!("one VM can take {} GiB, and the datastore has {} GiB free", needed >> 30, free >> 30);
            self.add(subject, Code::NoRoom, &format!("{path}.datastore"), message);
        }
        Ok(())
    }

    pub(super) async fn refused(&mut self, session: &Session, subject: &Subject, path: &str, error: Error) {
        let code = code_of(&error);
        let Error::Invalid { field, .. } = &error else { return self.add(subject, code, path, error.to_string()) };
        let mut message = error.to_string().strip_prefix(field).unwrap_or_default().trim_start().to_owned();
        let suggestion = wrong_names::suggestion(session, &error).await;
        message.extend(suggestion.iter().map(|meant| format!("; did you mean {meant:?}?")));
        if field == "snapshot" {
            message.push_str(". CAPV makes a full clone instead");
        }
        self.findings.push(Finding { suggestion, ..subject.finding(code, &format!("{path}.{field}"), message) });
    }
}
