//! Goes through a clone without making it: each name, the clone as a whole, the privileges and the room.

use capv_api::names::annotation::{CREATE_FOLDERS, CUSTOM_ATTRIBUTES, given, is_on};
use capv_api::{CloneSpec, VSphereCluster};
use capv_controllers::cache::zones::Zone;
use capv_controllers::reconcilers::shared::zone_check;
use capv_controllers::reconcilers::vm::{request, wrong_names};
use capv_runtime::Object;
use capv_vsphere::{CloneRequest, Error, Feature, Lack, Need, PreparedClone, Room, Session, Targets, is_library_item};

use super::annotations;
use super::finding::{Code, Finding};
use super::inventory::{Checker, code_of};
use super::subject::Subject;
use super::swap::Provider;

/// One machine or template in one place.
#[derive(Clone, Copy)]
pub struct Rehearsal<'a> {
    pub session: &'a Session,
    pub subject: &'a Subject,
    /// The subject's field that has the spec.
    pub path: &'a str,
    pub infra: Option<&'a VSphereCluster>,
    pub zone: Option<&'a Zone>,
}

pub fn creates_folders(infra: Option<&VSphereCluster>) -> bool {
    is_on(infra.and_then(|infra| infra.annotation(CREATE_FOLDERS)))
}

impl Rehearsal<'_> {
    /// The features of a machine that its clone does not show.
    fn features(&self, spec: &CloneSpec) -> Vec<Feature> {
        let all = [
            (Feature::Notes, true),
            (Feature::HardwareVersion, spec.hardware_version.is_some()),
            (Feature::Tagging, !spec.tag_ids.is_empty()),
            (Feature::HostRules, self.zone.is_some_and(|zone| zone.domain.spec.topology.hosts.is_some())),
            (Feature::Attributes, given(annotations::asked(self.subject, self.infra, CUSTOM_ATTRIBUTES)).is_some()),
            (Feature::Folders, creates_folders(self.infra)),
            (Feature::Library, is_library_item(&spec.template)),
        ];
        all.into_iter().filter_map(|(feature, is_used)| is_used.then_some(feature)).collect()
    }
}

impl Checker<'_> {
    pub(super) async fn rehearse(&mut self, at: Rehearsal<'_>, mut spec: CloneSpec) {
        let Rehearsal { session, subject, path, zone, .. } = at;
        zone.inspect(|zone| zone.place(&mut spec));
        let mut request = match request::clone(&spec) {
            Ok(request) => CloneRequest { name: subject.key.name.clone(), ..request },
            Err(error) => return self.refused(session, subject, path, error).await,
        };
        if let Some(zone) = zone {
            zone.confine(&mut request);
            if let Err(error) = zone_check::check_pool(session, &zone.zone.key().name, &request).await {
                self.refused(session, subject, path, error).await;
            }
        }
        let mut errors = session.unknown_tags(&spec.tag_ids).await.unwrap_or_else(|error| vec![error]);
        match self.prepare(at, &mut request).await {
            Ok((targets, clone)) => match self.judge(at, &spec, &request, &targets, clone.as_ref()).await {
                Err(error @ Error::Unreachable { .. }) => errors.push(error),
                Err(error) => {
                    self.add(subject, Code::NotChecked, path, format!("privileges and room not checked: {error}"))
                }
                Ok(()) => {}
            },
            Err(first) => errors.extend(wrong_names::all(session, &request, first).await),
        }
        for error in errors {
            self.refused(session, subject, path, error).await;
        }
    }

    /// There is no clone of a library item that has yet to be imported.
    async fn prepare(
        &mut self,
        at: Rehearsal<'_>,
        request: &mut CloneRequest,
    ) -> Result<(Targets, Option<PreparedClone>), Error> {
        let Rehearsal { session, subject, path, infra, .. } = at;
        // A new folder gets the permissions of the one above it.
        if creates_folders(infra)
            && let Some(missing) = session.missing_folders(&request.datacenter, &request.folder, "folder").await?
        {
            request.folder = missing.parent.to_string();
        }
        if let Some(import) = session.plan_import(request).await? {
            let Some(template) = session.imported(&import.cached).await? else {
                let message = "its disks and hardware version are not checked, since it has not been imported here yet";
                self.add(subject, Code::NotChecked, &format!("{path}.template"), message);
                return Ok((import.targets, None));
            };
            request.template = template.to_string();
        }
        let clone = session.prepare_clone(request).await?;
        if clone.uses_datastore_cluster {
            let what = "a datastore cluster is not found, so no VM is cloned";
            self.findings.push(Provider::Capv.finding(subject, &format!("{path}.datastore"), what));
        }
        Ok(((*clone.targets).clone(), Some(clone)))
    }

    async fn judge(
        &mut self,
        at: Rehearsal<'_>,
        spec: &CloneSpec,
        request: &CloneRequest,
        targets: &Targets,
        clone: Option<&PreparedClone>,
    ) -> Result<(), Error> {
        let Rehearsal { session, subject, path, .. } = at;
        if let Some(PreparedClone { hardware_version: its, .. }) = clone
            && request::hardware_version(spec).is_ok_and(|version| (1..*its).contains(&version))
        {
            let message = format!("is below the template's vmx-{its}, and a VM cannot be downgraded");
            self.add(subject, Code::InvalidValue, &format!("{path}.hardwareVersion"), message);
        }
        if clone.is_some_and(|clone| clone.ignored_disk_sizes) {
            let message = "a linked clone keeps the template's disk sizes; set cloneMode to fullClone";
            self.add(subject, Code::DiskSizeIgnored, &format!("{path}.diskGiB"), message);
        }
        for Lack { object, privileges, need } in
            session.missing_privileges(request, targets, &at.features(spec)).await?
        {
            let (code, effect) = match need {
                Need::Machine => (Code::MissingPrivilege, ""),
                Need::Volumes => (Code::MissingVolumePrivilege, ", to delete a VM that has volumes"),
                Need::Notes => (Code::NoNotes, ", so new VMs get no Notes"),
            };
            self.add(subject, code, path, format!("the account lacks {} on {object}{effect}", privileges.join(", ")));
        }
        if let Some(clone) = clone
            && let Room { needed, free } = session.room_for(clone).await?
            && needed > free
        {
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
