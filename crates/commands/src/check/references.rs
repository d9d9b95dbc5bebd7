//! Whether what an object needs of others is there: its zone, template, pools and endpoint.

use capv_api::capi::Cluster;
use capv_api::names::GROUP;
use capv_api::names::annotation::{IDENTITY, MANAGED_BY, given};
use capv_api::{CloneSpec, Kind, VSphereCluster, VSphereDeploymentZone};
use capv_controllers::cache::zones::selects;
use capv_runtime::{Key, Object, Result};

use super::finding::{Code, Finding};
use super::sources::{Presence, Sources};
use super::subject::{Subject, at, text};
use super::zone_choice::SPECS;

/// The control planes that need the endpoint from us. Others may supply their own.
const SELF_HOSTED: [&str; 3] = ["", "KubeadmControlPlane", "RKE2ControlPlane"];

pub async fn exists(
    sources: &Sources<'_>,
    subject: &Subject,
    field: &str,
    group: &str,
    kind: &str,
    key: &Key,
) -> Result<Option<Finding>> {
    let name = &key.name;
    Ok(match sources.presence(group, kind, key).await? {
        Presence::Present => None,
        Presence::Absent => {
            Some(subject.finding(Code::MissingObject, field, format!("{kind} {name:?} does not exist")))
        }
        Presence::Unknown => {
            let message =
                format!("not checked: {kind} {name:?} is not in the files, and no management cluster shows it");
            Some(subject.finding(Code::NotChecked, field, message))
        }
    })
}

pub async fn zone(sources: &Sources<'_>, subject: &Subject, field: &str, name: &str) -> Result<Option<Finding>> {
    if name.is_empty() {
        return Ok(None);
    }
    exists(sources, subject, field, GROUP, "VSphereDeploymentZone", &Key::cluster_scoped(name)).await
}

pub async fn identity(
    sources: &Sources<'_>,
    subject: &Subject,
    zone: &VSphereDeploymentZone,
) -> Result<Option<Finding>> {
    let Some(name) = given(zone.annotation(IDENTITY)) else { return Ok(None) };
    let field = format!("metadata.annotations.{IDENTITY}");
    exists(sources, subject, &field, GROUP, "VSphereClusterIdentity", &Key::cluster_scoped(name)).await
}

/// For an object of Cluster API's: the object of ours that it refers to, and its zone.
pub async fn of_core(sources: &Sources<'_>, subject: &Subject) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for path in SPECS {
        let spec = at(&subject.value, path);
        let (kind, name) = (text(&spec["infrastructureRef"]["kind"]), text(&spec["infrastructureRef"]["name"]));
        if Kind::named(kind).is_some() {
            let (field, key) = (format!("{path}.infrastructureRef.name"), Key::new(&subject.key.namespace, name));
            findings.extend(exists(sources, subject, &field, GROUP, kind, &key).await?);
            findings
                .extend(zone(sources, subject, &format!("{path}.failureDomain"), text(&spec["failureDomain"])).await?);
        }
    }
    Ok(findings)
}

pub async fn pools(sources: &Sources<'_>, subject: &Subject, path: &str, spec: &CloneSpec) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (device, pools) in spec.network.devices.iter().map(|it| &it.addresses_from_pools).enumerate() {
        for (index, pool) in pools.iter().enumerate() {
            let field = format!("{path}.network.devices[{device}].addressesFromPools[{index}].name");
            let key = Key::new(&subject.key.namespace, &pool.name);
            findings.extend(exists(sources, subject, &field, &pool.api_group, &pool.kind, &key).await?);
        }
    }
    Ok(findings)
}

pub async fn of_cluster(sources: &Sources<'_>, subject: &Subject, infra: &VSphereCluster) -> Result<Vec<Finding>> {
    let mut findings = Vec::from_iter(endpoint(sources, subject, infra).await?);
    if infra.spec.failure_domain_selector.is_some()
        && !sources.list::<VSphereDeploymentZone>(None, None).await?.iter().any(|zone| selects(infra, zone))
    {
        let (code, message) = match sources.kube {
            Some(_) => (Code::NoZone, "selects no VSphereDeploymentZone on this server"),
            None => (Code::NotChecked, "not checked: none of its zones is in the files"),
        };
        findings.push(subject.finding(code, "spec.failureDomainSelector", message));
    }
    Ok(findings)
}

async fn endpoint(sources: &Sources<'_>, subject: &Subject, infra: &VSphereCluster) -> Result<Option<Finding>> {
    let endpoint = &infra.spec.control_plane_endpoint;
    if endpoint.host.is_some() && endpoint.port.is_some() || infra.annotation(MANAGED_BY).is_some() {
        return Ok(None);
    }
    let name = subject.origin.as_ref().map_or(&subject.key.name, |origin| &origin.cluster.name);
    let clusters = sources.values::<Cluster>(&subject.key.namespace).await?;
    let own = if subject.origin.is_some() { "metadata.name" } else { "spec.infrastructureRef.name" };
    let has_another = clusters.iter().filter(|cluster| at(cluster, own) == name).any(|cluster| {
        let (spec, control_plane) = (&cluster["spec"], subject.origin.as_ref().map(|it| it.control_plane.as_str()));
        !text(&spec["controlPlaneEndpoint"]["host"]).is_empty()
            || !SELF_HOSTED.contains(&control_plane.unwrap_or(text(&spec["controlPlaneRef"]["kind"])))
    });
    let message = "needs a host and a port, here or on the Cluster; this provider makes no load balancer";
    Ok((!has_another).then(|| subject.finding(Code::NoEndpoint, "spec.controlPlaneEndpoint", message)))
}
