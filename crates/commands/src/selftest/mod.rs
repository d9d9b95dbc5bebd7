//! Takes one throwaway VM through its life on a real vCenter, and checks what the provider assumes on the way.

mod trial;

use std::time::Duration;

use capv_api::{CloneSpec, VSphereCluster, VSphereMachine, VSphereMachineTemplate};
use capv_controllers::access::AccountOf;
use capv_controllers::reconcilers::vm::request;
use capv_vsphere::{CloneRequest, OwnerRecord, Session};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use trial::Trial;

use crate::check::directory::Accounts;
use crate::check::sources::Sources;
use crate::check::subject::Subject;
use crate::check::{Finding, Severity, rules};
use crate::{Progress, Scope};

/// Our name towards vCenter's client.
const USER: &str = "selftest";

pub struct Options<'a> {
    /// The guest's address with its prefix length, in place of DHCP.
    pub address: Option<String>,
    /// The limit of each wait.
    pub timeout: Duration,
    /// Is told what would be created, and says whether to go on.
    pub confirm: &'a dyn Fn(&str) -> bool,
    /// Ends the test early. The VM is still destroyed.
    pub interrupted: CancellationToken,
    pub progress: Progress<'a>,
}

pub struct Report {
    pub vcenter_version: String,
    pub steps: Vec<Step>,
}

pub struct Step {
    /// What was assumed.
    pub name: &'static str,
    pub seconds: f64,
    pub problem: Option<String>,
}

/// Uses the first VSphereCluster among the objects, and the first machine or template. Fails if nothing was created.
pub async fn run(objects: Vec<Value>, namespace: &str, scope: &Scope, options: &Options<'_>) -> Result<Report, String> {
    let mut findings = Vec::new();
    let admit = |(index, object)| rules::admit(Subject::new(index, object, namespace), &mut findings);
    let subjects: Vec<_> = objects.into_iter().enumerate().filter_map(admit).collect();
    if let Some(Finding { object, field, message, .. }) = findings.iter().find(|it| it.severity == Severity::Error) {
        return Err(format!("{object}: {field}: {message}. `capv-rs check` lists all such errors"));
    }
    let infra: VSphereCluster = subjects.iter().find_map(Subject::read).ok_or("the files have no VSphereCluster")?;
    let spec =
        subjects.iter().find_map(clone_spec).ok_or("the files have no VSphereMachineTemplate or VSphereMachine")?;
    if capv_vsphere::is_library_item(&spec.template) {
        return Err(
            "template: a library item's import would outlast the test; name a template in the inventory".to_owned()
        );
    }
    let request = throwaway(&spec).map_err(|error| error.to_string())?;

    // A change that one session makes must reach the other through its change stream alone.
    let sources = Sources::new(&subjects, None);
    let logins = [(); 2].map(|()| Accounts::new(&sources, scope).into_logins());
    let (thumbprints, account) = ([spec.thumbprint.as_deref()], AccountOf::Cluster(Some(&infra)));
    let server = spec.server.as_ref().unwrap_or(&infra.spec.server);
    let log_in = async |at: usize| {
        logins[at].log_in(USER, server, &thumbprints, account).await.map_err(|error| error.to_string())
    };
    let test = async { try_out(log_in(0).await?, log_in(1).await?, request, options).await };
    let report = test.await;
    futures::future::join_all(logins.iter().map(|logins| logins.close())).await;
    report
}

fn clone_spec(subject: &Subject) -> Option<CloneSpec> {
    let template = subject.read::<VSphereMachineTemplate>().map(|it| it.spec.template.spec);
    template.or_else(|| subject.read::<VSphereMachine>().map(|it| it.spec)).map(|spec| spec.clone)
}

/// It has no bootstrap data, and none of the machine's own MAC addresses.
fn throwaway(spec: &CloneSpec) -> capv_vsphere::Result<CloneRequest> {
    let uid = uuid::Uuid::new_v4().to_string();
    let name = format!("capv-rs-selftest-{}", &uid[..8]);
    let owner = OwnerRecord {
        namespace: "capv-rs-selftest".to_owned(),
        cluster: String::new(),
        name: name.clone(),
        uid: uid.clone(),
        instance_uuid: uid.clone(),
    };
    let mut request = CloneRequest { name, instance_uuid: uid.clone(), stamp: uid, owner, ..request::clone(spec)? };
    request.nics.iter_mut().for_each(|nic| nic.mac.clear());
    Ok(request)
}

async fn try_out(
    session: Session,
    other: Session,
    request: CloneRequest,
    options: &Options<'_>,
) -> Result<Report, String> {
    let clone = session.prepare_clone(&request).await.map_err(|error| error.to_string())?;
    let CloneRequest { name, template, .. } = &request;
    let plan = format!("This clones {template:?} on {} as {name}, starts it, and destroys it.", session.server());
    if !(options.confirm)(&plan) {
        return Err("nothing was created; answer yes, or pass --yes".to_owned());
    }
    let vcenter_version = session.about().version;
    let trial = Trial::new(session, other, request, options);
    if options.interrupted.run_until_cancelled(trial.live(clone)).await.is_none() {
        trial.record("The test runs to its end", Duration::ZERO, Some("It was interrupted".to_owned()));
    }
    Ok(Report { vcenter_version, steps: trial.clean_up().await })
}
