//! From files and a cluster's facts to a checked plan.

use std::collections::{BTreeMap, BTreeSet};

use bringup_check as check;
use bringup_check::{Answers, Purpose};
use bringup_cluster::{Access, Cluster};
use bringup_external::{External, Orders};
use bringup_knowledge::Knowledge;
use bringup_model::gitops::Controller;
use bringup_model::{Finding, Stack, Version, did_you_mean, quoted_list};
use bringup_plan::rules::unknown_name::UNKNOWN_NAME;
use bringup_plan::{Facts, Offline, Options, Plan, Query, UncheckedPlan, release};
use bringup_stack::{Inputs, LoadError, Loader, RenderContext, Secrecy};
use bringup_tools::Tools;
use tokio::task::block_in_place;

use crate::arguments::{ClusterFlags, InputFlags, OfflineFlags};
use crate::failure::Failure;
use crate::output::Printer;
use crate::provision::withholds_cluster;
use crate::standalone::Reliance;

/// What a stack is planned for.
#[derive(Clone)]
pub(crate) enum Site {
    Live { cluster: Cluster, access: Access },
    Offline(Facts),
}

impl Site {
    /// The cluster, if there is a kubeconfig and no flag says otherwise.
    pub(crate) fn choose(cluster: &ClusterFlags, offline: &OfflineFlags) -> Result<Self, Failure> {
        let OfflineFlags { target, kube_version, snapshot, .. } = offline.clone();
        if let Some(file) = snapshot {
            return Ok(Self::Offline(crate::commands::snapshot::read(&file)?));
        }
        let access = cluster.access();
        let found = if offline.is_asked() { None } else { Cluster::find(&access)? };
        found.map_or_else(|| Self::fresh(target, kube_version), |cluster| Ok(Self::Live { cluster, access }))
    }

    /// As [`Site::choose`], but the usual kubeconfig isn't used for nodes alone, or where a playbook is to give one.
    pub(crate) fn of(
        sources: &Sources,
        only: &[String],
        cluster: &ClusterFlags,
        offline: &OfflineFlags,
    ) -> Result<Self, Failure> {
        let access = cluster.access();
        let is_withheld = withholds_cluster(sources, &access) || Reliance::of(sources, only, &access) == Reliance::None;
        Self::choose(cluster, &OfflineFlags { offline: offline.offline || is_withheld, ..offline.clone() })
    }

    /// A cluster that is only assumed.
    pub(crate) fn fresh(target: Option<String>, kube_version: Option<String>) -> Result<Self, Failure> {
        if let Some(version) = kube_version.as_ref().filter(|version| Version::parse(version).is_none()) {
            let finding = UNKNOWN_NAME.error(format!("`{version}` is not a Kubernetes version"));
            return Err(Failure::cannot_run(finding.help("write it like `1.33` or `v1.33.4`")));
        }
        Ok(Self::Offline(Facts::assumed(target, kube_version)))
    }

    /// What can be read before a stack is rendered. `releases` names its Helm releases, given the default namespace.
    pub(crate) async fn first_facts(
        &self,
        namespace: Option<&String>,
        releases: impl FnOnce(&str) -> Vec<(String, String)>,
    ) -> Result<Facts, Failure> {
        let mut facts = match self {
            Self::Live { cluster, .. } => cluster.facts().await?,
            Self::Offline(facts) => facts.clone(),
        };
        if let Some(namespace) = namespace {
            facts.default_namespace.clone_from(namespace);
        }
        if let Some(cluster) = self.cluster() {
            let mut wanted = bringup_plan::wanted_first(&releases(&facts.default_namespace));
            wanted.extend(bringup_plan::wanted_state(&facts.state_namespace));
            cluster.read(wanted, &mut facts).await?;
        }
        Ok(facts)
    }

    pub(crate) fn cluster(&self) -> Option<&Cluster> {
        match self {
            Self::Live { cluster, .. } => Some(cluster),
            Self::Offline(_) => None,
        }
    }
}

pub(crate) type ExternalOf = fn(&mut Loader, &str, &Orders) -> Result<Option<Box<dyn External>>, LoadError>;

/// The inputs, opened but not rendered.
pub(crate) struct Sources {
    pub(crate) loader: Loader,
    pub(crate) tools: Tools,
    /// For the components that are no Kubernetes objects.
    pub(crate) orders: Orders,
    namespace: Option<String>,
    printer: Printer,
}

/// A rendered stack with the facts that it needs.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) stack: Stack,
    pub(crate) facts: Facts,
    pub(crate) knowledge: Knowledge,
}

impl Sources {
    pub(crate) fn open(flags: &InputFlags, printer: &Printer) -> Result<Self, Failure> {
        Self::open_with(flags, Secrecy::Required, printer)
    }

    pub(crate) fn open_with(flags: &InputFlags, secrecy: Secrecy, printer: &Printer) -> Result<Self, Failure> {
        Self::open_inputs(flags, &Inputs { secrecy, ..flags.inputs() }, printer)
    }

    pub(crate) fn open_inputs(flags: &InputFlags, inputs: &Inputs, printer: &Printer) -> Result<Self, Failure> {
        let tools = printer.tools();
        crate::playbooks::refuse(flags)?;
        let loader = block_in_place(|| Loader::open(inputs, &tools))?;
        printer.mask(loader.secrets());
        printer.learn_declarations(loader.declarations());
        Ok(Self {
            loader,
            tools,
            orders: Orders::default(),
            namespace: flags.namespace.clone(),
            printer: printer.clone(),
        })
    }

    pub(crate) async fn draft(&mut self, site: &Site) -> Result<Draft, Failure> {
        let knowledge = Knowledge::of(self.loader.settings()).map_err(Failure::of_input)?;
        let mut facts = self.first_facts(site).await?;
        if facts.source == bringup_plan::FactSource::Assumed {
            facts.target = facts.target.or_else(|| self.loader.settings().target.clone());
            check_target(&facts, &knowledge)?;
            facts.apis = bringup_knowledge::apis_of(&knowledge, facts.target.as_deref(), facts.version());
        }
        let stack = self.load(site, &mut facts).await?;
        let mut draft = Draft { stack, facts, knowledge };
        draft.read_more(site).await?;
        Ok(draft)
    }

    /// Only following a repository shows which releases and which variables to ask the cluster for, so it may take two turns.
    async fn load(&mut self, site: &Site, facts: &mut Facts) -> Result<Stack, Failure> {
        let (mut target, mut asked) = (self.target(site, facts), BTreeSet::new());
        loop {
            let stack = block_in_place(|| self.loader.load(&target));
            self.printer.mask(self.loader.secrets());
            let stack = stack?;
            self.printer
                .learn_declarations(stack.components.iter().filter_map(|it| Some((&it.name, it.declared.as_ref()?))));
            let (Some(cluster), Some(gitops)) = (site.cluster(), &stack.gitops) else { return Ok(stack) };
            let releases = stack.components.iter().filter_map(|component| component.release.as_ref());
            let releases: Vec<_> = releases.map(|it| (it.records_namespace().to_owned(), it.name.clone())).collect();
            let wanted =
                gitops.wanted.iter().map(Query::one).chain(releases.iter().map(|it| release::query(&it.0, &it.1)));
            let known = facts.store.iter().count();
            cluster.read(wanted.filter(|query| asked.insert(query.clone())).collect(), facts).await?;
            if facts.store.iter().count() == known {
                return Ok(stack);
            }
            target
                .live
                .extend(gitops.wanted.iter().filter_map(|key| Some((key.clone(), facts.store.get(key)?.clone()))));
            target.releases.extend(releases.into_iter().map(|it| (it.clone(), release::history(facts, &it.0, &it.1))));
        }
    }

    /// The draft with the final objects of these deferred components, and with fresh facts.
    pub(crate) async fn resolve(
        &mut self,
        draft: &Draft,
        components: &[String],
        site: &Site,
    ) -> Result<Draft, Failure> {
        let facts = self.first_facts(site).await?;
        let (target, mut stack) = (self.target(site, &facts), draft.stack.clone());
        for component in components {
            let resolved = block_in_place(|| self.loader.resolve(&mut stack, component, &target));
            self.printer.mask(self.loader.secrets());
            resolved?;
        }
        let mut draft = Draft { stack, facts, knowledge: draft.knowledge.clone() };
        draft.read_more(site).await?;
        Ok(draft)
    }

    /// A component that is no Kubernetes object, as this function makes it.
    pub(crate) fn external(&mut self, component: &str, of: ExternalOf) -> Result<Option<Box<dyn External>>, LoadError> {
        let external = block_in_place(|| of(&mut self.loader, component, &self.orders));
        self.printer.mask(self.loader.secrets());
        external
    }

    async fn first_facts(&self, site: &Site) -> Result<Facts, Failure> {
        site.first_facts(self.namespace.as_ref(), |namespace| self.loader.releases(namespace)).await
    }

    fn target(&self, site: &Site, facts: &Facts) -> RenderContext {
        let releases = self.loader.releases(&facts.default_namespace).into_iter();
        let is_for_argo_cd = self.loader.controller() == Some(Controller::ArgoCd);
        RenderContext {
            kube_version: facts.kube_version.clone(),
            apis: facts.apis.clone(),
            access: match site {
                Site::Live { access: Access { kubeconfig, context, .. }, .. } if !is_for_argo_cd => {
                    Some(bringup_stack::LookupAccess { kubeconfig: kubeconfig.clone(), context: context.clone() })
                }
                _ => None,
            },
            is_for_argo_cd,
            live: BTreeMap::new(),
            releases: releases
                .map(|release| (release.clone(), release::history(facts, &release.0, &release.1)))
                .collect(),
            default_namespace: facts.default_namespace.clone(),
        }
    }
}

fn check_target(facts: &Facts, knowledge: &Knowledge) -> Result<(), Failure> {
    let known = || knowledge.platforms.keys().map(String::as_str);
    let Some(unknown) = facts.target.as_ref().filter(|target| !knowledge.platforms.contains_key(*target)) else {
        return Ok(());
    };
    let help = did_you_mean(unknown, known()).unwrap_or_else(|| format!("the targets are {}", quoted_list(known())));
    Err(Failure::cannot_run(UNKNOWN_NAME.error(format!("there is no target `{unknown}`")).help(help)))
}

impl Draft {
    pub(crate) async fn read_more(&mut self, site: &Site) -> Result<(), Failure> {
        let Self { stack, facts, knowledge } = self;
        bringup_plan::settle_namespaces(stack, facts);
        if let Some(cluster) = site.cluster() {
            let mut probes = facts.critical_pods_need_quota.is_none()
                && bringup_plan::wants_critical_pod_probe(stack, facts, knowledge);
            loop {
                let (failures, wanted) = (facts.unread.len(), bringup_plan::wanted_next(stack, facts, knowledge));
                if std::mem::take(&mut probes) {
                    cluster.read_and_probe(wanted, facts).await?;
                } else {
                    cluster.read(wanted, facts).await?;
                }
                if facts.unread.len() <= failures {
                    break;
                }
            }
            cluster.read(bringup_plan::olm::wanted_in_doubt(stack, facts), facts).await?;
        }
        Ok(())
    }

    /// A copy, if some component can be made only at its turn.
    pub(crate) fn kept_for_later(&self) -> Option<Self> {
        self.stack.components.iter().any(|component| component.deferral.is_some()).then(|| self.clone())
    }

    /// The plan, with no findings but those of planning itself.
    pub(crate) fn plan(self, options: Options) -> Plan {
        Plan::new(self.stack, self.facts, self.knowledge, options)
    }

    /// The plan with all findings, but for those that the stack allows.
    pub(crate) async fn check(self, site: &Site, options: Options) -> Result<Plan, Failure> {
        self.check_for(Purpose::Apply, site, options).await
    }

    pub(crate) async fn check_for(self, purpose: Purpose, site: &Site, options: Options) -> Result<Plan, Failure> {
        let (plan, findings) = Box::pin(self.judge(purpose, site, options)).await?;
        Ok(graded(plan, findings, purpose))
    }

    /// The plan and all that there is to say about it, for [`graded`].
    pub(crate) async fn judge(
        self,
        purpose: Purpose,
        site: &Site,
        options: Options,
    ) -> Result<(UncheckedPlan, Vec<Finding>), Failure> {
        let Self { stack, facts, knowledge } = self;
        let immutable = check::immutable_changes;
        let mut plan = match site.cluster() {
            Some(cluster) => Box::pin(UncheckedPlan::new(stack, facts, knowledge, options, cluster, immutable)).await?,
            None => Box::pin(UncheckedPlan::new(stack, facts, knowledge, options, &Offline, immutable)).await?,
        };
        let answers = match site.cluster().filter(|_| purpose != Purpose::Delete) {
            Some(cluster) => Box::pin(cluster.consult(&mut plan)).await?,
            None => Answers::default(),
        };
        let mut findings = check::judge(&plan, &answers, purpose);
        if purpose != Purpose::Delete {
            findings.extend(check::unknown_allowances(&plan.stack, &bringup_model::Rule::all()));
        }
        Ok((plan, findings))
    }
}

pub(crate) fn graded(plan: UncheckedPlan, findings: Vec<Finding>, purpose: Purpose) -> Plan {
    let findings = check::grade(&plan, findings, purpose);
    plan.finish(findings)
}
