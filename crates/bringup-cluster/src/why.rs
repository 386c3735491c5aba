//! Explains what is stuck in a live cluster, with nothing but reads.

use std::collections::BTreeSet;

use bringup_health::diagnosis::{self, Outlook};
use bringup_health::readiness::Verdict;
use bringup_knowledge::Knowledge;
use bringup_model::{
    ApiError, Apis, Fault, Finding, GroupKind, Json, ObjectKey, Refusal, Severity, did_you_mean, kinds, quoted_list,
};
use bringup_plan::Query;
use bringup_plan::rules::{readiness_unverified::READINESS_UNVERIFIED, unknown_name::UNKNOWN_NAME};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::Cluster;
use crate::api::PARALLEL_RELAYED;
use crate::api::apis_of;
use crate::reader::{Reader, explain_all};
use crate::rules::not_inspected::NOT_INSPECTED;

#[derive(Clone, Debug, Default)]
pub struct WhyScope {
    /// A kind as kubectl takes it, and a name. Without them, all is looked at.
    pub subject: Option<(String, String)>,
    /// Without one, all namespaces are looked at.
    pub namespace: Option<String>,
}

impl Cluster {
    /// Errors are causes that stay until someone acts, warnings are those that may pass, and notes are no causes.
    pub async fn why(&self, scope: &WhyScope, knowledge: Knowledge) -> Result<Vec<Finding>, Fault> {
        let groups = self.groups().await.map_err(|error| self.fault(&error, "read the cluster's APIs"))?;
        let apis = apis_of(&groups).0;
        let mut reader = Reader::new(self, &apis, &knowledge);
        let namespace = scope.namespace.as_deref();
        let mut findings = Vec::new();
        let diagnosis = if let Some((kind, name)) = &scope.subject {
            let subjects = find(&mut reader, &kind_named(kind, &groups)?, namespace, name).await?;
            findings.extend(subjects.iter().filter_map(|key| unverified(&reader, key)));
            reader.until_answered(|scene| explain_all(&subjects, scene)).await?
        } else {
            let custom = custom_kinds(&groups, &knowledge);
            let diagnosis = reader.until_answered(|scene| diagnosis::survey(namespace, &custom, scene)).await?;
            check_scope(&reader, namespace)?;
            diagnosis
        };
        let logs: Vec<_> = diagnosis.causes.iter().map(|cause| self.log_of(cause.log.as_ref())).collect();
        let logs: Vec<_> = stream::iter(logs).buffered(PARALLEL_RELAYED).collect().await;
        for (cause, log) in diagnosis.causes.iter().zip(logs) {
            let is_down = cause.log.as_ref().is_some_and(|log| !log.is_running);
            let is_final = cause.outlook == Outlook::Final || is_down && knowledge.is_hopeless(&log);
            let finding =
                cause.finding(if is_final { Severity::Error } else { Severity::Warning }, None, &log, &knowledge);
            findings.push(Finding { object: cause.chain.first().cloned(), ..finding });
        }
        findings.extend(gaps(&reader));
        findings.sort_by_key(|finding| finding.severity);
        Ok(findings)
    }
}

/// The objects of this name, in one namespace or in any.
async fn find(
    reader: &mut Reader<'_>,
    kind: &GroupKind,
    namespace: Option<&str>,
    name: &str,
) -> Result<Vec<ObjectKey>, Fault> {
    let is_namespaced = reader.apis.preferred(kind).is_some_and(|resource| resource.namespaced);
    let key = kind.named(namespace.filter(|_| is_namespaced), name);
    let query = match key.namespace {
        None if is_namespaced => Query::all(kind, None).with_fields(format!("metadata.name={name}")),
        _ => Query::one(&key),
    };
    reader.read(vec![query.clone()]).await?;
    if let Some(error) = reader.unread.remove(&query) {
        return Err(reader.cluster.fault(&error, &format!("read {key}")));
    }
    let found: Vec<_> = reader.store.list(kind, None).map(ObjectKey::of).collect();
    if found.is_empty() {
        let finding = UNKNOWN_NAME.error(format!("the cluster has no {key}"));
        let help = "name its namespace with `-n`, or look in all with `-A`";
        return Err(if key.namespace.is_some() { finding.help(help) } else { finding }.into());
    }
    Ok(found)
}

fn unverified(reader: &Reader, key: &ObjectKey) -> Option<Finding> {
    let Verdict::Unverified(words) = reader.scene().judge(reader.store.get(key)?) else { return None };
    Some(READINESS_UNVERIFIED.note(format!("{key} is unverified: {words}")).about(key.clone()))
}

/// Having looked at nothing must not pass for a healthy cluster.
fn check_scope(reader: &Reader, namespace: Option<&str>) -> Result<(), Fault> {
    let names = || reader.store.list(&kinds::NAMESPACE, None).map(Json::name);
    if let Some(name) =
        namespace.filter(|name| reader.store.covers(&kinds::NAMESPACE, None) && !names().any(|it| it == *name))
    {
        let mut finding = UNKNOWN_NAME.error(format!("the cluster has no namespace `{name}`"));
        finding.help = did_you_mean(name, names());
        return Err(finding.into());
    }
    match [&kinds::POD, &kinds::DEPLOYMENT].map(|kind| reader.unread.get(&Query::all(kind, namespace))) {
        [Some(error), Some(_)] => {
            let fault = reader.cluster.fault(error, "list pods or workloads");
            Err(fault.help("name a namespace in which you may, with `-n`").into())
        }
        _ => Ok(()),
    }
}

fn gaps(reader: &Reader) -> Vec<Finding> {
    let (forbidden, failed): (Vec<_>, Vec<_>) = reader.unread.iter().partition(|(_, error)| error.code == 403);
    let kinds: BTreeSet<_> = forbidden.iter().map(|(query, _)| &query.kind).collect();
    let of_rights = (!kinds.is_empty())
        .then(|| NOT_INSPECTED.note(format!("you may not read {}, so causes there are missed", quoted_list(kinds))));
    let of_failure = |(query, error): (&Query, &ApiError)| {
        let severity = if error.class() == Refusal::ConversionDown { Severity::Warning } else { Severity::Note };
        NOT_INSPECTED.finding(severity, format!("objects of the kind {} can't be read: {error}", query.kind))
    };
    failed.into_iter().map(of_failure).chain(of_rights).collect()
}

/// Each served resource with its group's name, in the server's order of preference.
fn resources(groups: &[Value]) -> impl Iterator<Item = (GroupKind, &Value)> {
    groups.iter().flat_map(|group| {
        let all = group.items("versions").iter().flat_map(|version| version.items("resources"));
        all.filter_map(|resource| Some((GroupKind::new(group.name(), resource.text("responseKind.kind")?), resource)))
    })
}

/// Takes a kind, its plural, its singular or a short name, in any case, and with or without `.group`.
fn kind_named(text: &str, groups: &[Value]) -> Result<GroupKind, Fault> {
    let lower = text.to_lowercase();
    let (name, group) = lower.split_once('.').map_or((&*lower, None), |(name, group)| (name, Some(group)));
    let names = |resource: &'_ Value| {
        let full = ["resource", "singularResource", "responseKind.kind"]
            .into_iter()
            .map(|field| resource.text_or_empty(field));
        full.chain(resource.texts("shortNames")).map(str::to_lowercase).collect::<Vec<_>>()
    };
    let is_meant = |(kind, resource): &(GroupKind, &Value)| {
        group.is_none_or(|group| kind.group == group) && names(resource).iter().any(|known| known == name)
    };
    resources(groups).find(is_meant).map(|(kind, _)| kind).ok_or_else(|| {
        let known: Vec<_> = resources(groups).flat_map(|(_, resource)| names(resource)).collect();
        let mut finding = UNKNOWN_NAME.error(format!("the cluster serves no kind `{text}`"));
        finding.help = did_you_mean(name, known.iter().map(String::as_str));
        finding.into()
    })
}

/// The custom kinds that can be unhealthy, since they have a status or an operator that is known.
fn custom_kinds(groups: &[Value], knowledge: &Knowledge) -> Vec<GroupKind> {
    let can_be_unhealthy = |(kind, resource): &(GroupKind, &Value)| {
        let has_status = resource.items("subresources").iter().any(|it| it["subresource"] == "status");
        let rule = knowledge.kind(kind).and_then(|facts| facts.ready.as_ref());
        !Apis::is_builtin(kind)
            && resource.texts("verbs").any(|verb| verb == "list")
            && rule.map_or(has_status, |it| !it.stored)
    };
    resources(groups).filter(can_be_unhealthy).map(|(kind, _)| kind).collect::<BTreeSet<_>>().into_iter().collect()
}
