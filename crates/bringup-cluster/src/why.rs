//! Explains what is stuck in a live cluster, with nothing but reads.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bringup_health::diagnosis::{self, Diagnosis, NoInstall, Outlook, Scene};
use bringup_health::readiness::Verdict;
use bringup_knowledge::Knowledge;
use bringup_model::{
    ApiError, Apis, Fault, Finding, GroupKind, Json, ObjectKey, Refusal, Severity, did_you_mean, kinds, quoted_list,
};
use bringup_plan::rules::{readiness_unverified::READINESS_UNVERIFIED, unknown_name::UNKNOWN_NAME};
use bringup_plan::{Query, Store};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::timeout;

use crate::Cluster;
use crate::api::apis_of;
use crate::rules::not_inspected::NOT_INSPECTED;

const PARALLEL_READS: usize = 16;
/// A list of a kind whose conversion webhook is down is refused with "try again" for ever.
const CUSTOM_KIND_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct WhyScope {
    /// A kind as kubectl takes it, and a name. Without them, all is looked at.
    pub subject: Option<(String, String)>,
    /// Without one, all namespaces are looked at.
    pub namespace: Option<String>,
}

struct Reader<'a> {
    cluster: &'a Cluster,
    apis: Apis,
    knowledge: Knowledge,
    store: Store,
    read: Vec<Query>,
    unread: BTreeMap<Query, ApiError>,
}

impl Cluster {
    /// Errors are causes that stay until someone acts, warnings are those that may pass, and notes are no causes.
    pub async fn why(&self, scope: &WhyScope, knowledge: Knowledge) -> Result<Vec<Finding>, Fault> {
        let groups = self.groups().await.map_err(|error| self.fault(&error, "read the cluster's APIs"))?;
        let mut reader = Reader {
            cluster: self,
            apis: apis_of(&groups).0,
            knowledge,
            store: Store::default(),
            read: Vec::new(),
            unread: BTreeMap::new(),
        };
        let namespace = scope.namespace.as_deref();
        let mut findings = Vec::new();
        let diagnosis = if let Some((kind, name)) = &scope.subject {
            let subjects = reader.find(&kind_named(kind, &groups)?, namespace, name).await?;
            findings.extend(subjects.iter().filter_map(|key| reader.unverified(key)));
            reader.until_answered(|scene| explain_all(&subjects, scene)).await?
        } else {
            let custom = custom_kinds(&groups, &reader.knowledge);
            let diagnosis = reader.until_answered(|scene| diagnosis::survey(namespace, &custom, scene)).await?;
            reader.check_scope(namespace)?;
            diagnosis
        };
        let logs: Vec<_> = diagnosis.causes.iter().map(|cause| self.log_of(cause.log.as_ref())).collect();
        let logs: Vec<_> = stream::iter(logs).buffered(PARALLEL_READS).collect().await;
        for (cause, log) in diagnosis.causes.iter().zip(logs) {
            let severity = if cause.outlook == Outlook::Final { Severity::Error } else { Severity::Warning };
            findings.push(Finding { object: cause.chain.first().cloned(), ..cause.finding(severity, None, &log) });
        }
        findings.extend(reader.gaps());
        findings.sort_by_key(|finding| finding.severity);
        Ok(findings)
    }
}

fn explain_all(subjects: &[ObjectKey], scene: Scene) -> Diagnosis {
    let mut all = Diagnosis::default();
    subjects.iter().filter_map(|key| scene.store.get(key)).for_each(|it| all.merge(diagnosis::explain(it, scene)));
    all
}

impl Reader<'_> {
    fn scene(&self) -> Scene<'_> {
        Scene {
            store: &self.store,
            knowledge: &self.knowledge,
            apis: &self.apis,
            now: Timestamp::now(),
            prospects: &NoInstall,
        }
    }

    async fn until_answered(&mut self, diagnose: impl Fn(Scene) -> Diagnosis) -> Result<Diagnosis, Fault> {
        loop {
            let diagnosis = diagnose(self.scene());
            let is_new =
                |query: &&Query| !self.unread.contains_key(query) && !self.read.iter().any(|it| it.includes(query));
            let new: Vec<_> = diagnosis.queries.iter().filter(is_new).collect();
            let widest = new.iter().filter(|query| !new.iter().any(|other| other != *query && other.includes(query)));
            match widest.map(|query| (*query).clone()).collect::<Vec<_>>() {
                queries if queries.is_empty() => return Ok(diagnosis),
                queries => self.read(queries).await?,
            }
        }
    }

    async fn read(&mut self, queries: Vec<Query>) -> Result<(), Fault> {
        let reads: Vec<_> = queries.into_iter().map(|query| async { (self.answer(&query).await, query) }).collect();
        for (answer, query) in stream::iter(reads).buffer_unordered(PARALLEL_READS).collect::<Vec<_>>().await {
            match answer {
                Ok(objects) => {
                    self.store.record(&query, objects);
                    self.read.push(query);
                }
                Err(error) if error.is_fatal() => {
                    return Err(self.cluster.fault(&error, "read the cluster"));
                }
                Err(error) => _ = self.unread.insert(query, error),
            }
        }
        Ok(())
    }

    async fn answer(&self, query: &Query) -> Result<Vec<Value>, ApiError> {
        let Some(resource) = self.apis.preferred(&query.kind) else { return Ok(Vec::new()) };
        if let Some(name) = query.name.as_ref().filter(|_| !query.is_filtered()) {
            let key = query.kind.named(query.namespace.as_deref(), name);
            Ok(self.cluster.get(resource, &key).await?.into_iter().collect())
        } else if [&kinds::CRD, &kinds::SECRET, &kinds::CONFIG_MAP].contains(&&query.kind) {
            self.cluster.list_metadata(resource, query).await
        } else if Apis::is_builtin(&query.kind) {
            Ok(self.cluster.list(resource, query).await?.0)
        } else {
            let late = || ApiError {
                code: 504,
                message: "no answer in time; the conversion webhook for it may be down".to_owned(),
                ..ApiError::default()
            };
            Ok(timeout(CUSTOM_KIND_PATIENCE, self.cluster.list(resource, query)).await.map_err(|_| late())??.0)
        }
    }

    /// The objects of this name, in one namespace or in any.
    async fn find(&mut self, kind: &GroupKind, namespace: Option<&str>, name: &str) -> Result<Vec<ObjectKey>, Fault> {
        let is_namespaced = self.apis.preferred(kind).is_some_and(|resource| resource.namespaced);
        let key = kind.named(namespace.filter(|_| is_namespaced), name);
        let query = match key.namespace {
            None if is_namespaced => Query::all(kind, None).with_fields(format!("metadata.name={name}")),
            _ => Query::one(&key),
        };
        self.read(vec![query.clone()]).await?;
        if let Some(error) = self.unread.remove(&query) {
            return Err(self.cluster.fault(&error, &format!("read {key}")));
        }
        let found: Vec<_> = self.store.list(kind, None).map(ObjectKey::of).collect();
        if found.is_empty() {
            let finding = UNKNOWN_NAME.error(format!("the cluster has no {key}"));
            let help = "name its namespace with `-n`, or look in all with `-A`";
            return Err(if key.namespace.is_some() { finding.help(help) } else { finding }.into());
        }
        Ok(found)
    }

    fn unverified(&self, key: &ObjectKey) -> Option<Finding> {
        let Verdict::Unverified(words) = self.scene().judge(self.store.get(key)?) else { return None };
        Some(READINESS_UNVERIFIED.note(format!("{key} is unverified: {words}")).about(key.clone()))
    }

    /// Having looked at nothing must not pass for a healthy cluster.
    fn check_scope(&self, namespace: Option<&str>) -> Result<(), Fault> {
        let names = || self.store.list(&kinds::NAMESPACE, None).map(Json::name);
        if let Some(name) =
            namespace.filter(|name| self.store.covers(&kinds::NAMESPACE, None) && !names().any(|it| it == *name))
        {
            let mut finding = UNKNOWN_NAME.error(format!("the cluster has no namespace `{name}`"));
            finding.help = did_you_mean(name, names());
            return Err(finding.into());
        }
        match [&kinds::POD, &kinds::DEPLOYMENT].map(|kind| self.unread.get(&Query::all(kind, namespace))) {
            [Some(error), Some(_)] => {
                let fault = self.cluster.fault(error, "list pods or workloads");
                Err(fault.help("name a namespace in which you may, with `-n`").into())
            }
            _ => Ok(()),
        }
    }

    fn gaps(&self) -> Vec<Finding> {
        let (forbidden, failed): (Vec<_>, Vec<_>) = self.unread.iter().partition(|(_, error)| error.code == 403);
        let kinds: BTreeSet<_> = forbidden.iter().map(|(query, _)| &query.kind).collect();
        let of_rights = (!kinds.is_empty()).then(|| {
            NOT_INSPECTED.note(format!("you may not read {}, so causes there are missed", quoted_list(kinds)))
        });
        let of_failure = |(query, error): (&Query, &ApiError)| {
            let severity = if error.class() == Refusal::ConversionDown { Severity::Warning } else { Severity::Note };
            NOT_INSPECTED.finding(severity, format!("objects of the kind {} can't be read: {error}", query.kind))
        };
        failed.into_iter().map(of_failure).chain(of_rights).collect()
    }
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
