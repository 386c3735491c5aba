//! A stack once its sources are rendered: what loading gives, and planning takes.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::gitops::GitOps;
use crate::{FieldPath, Finding, GroupKind, Object, ObjectPattern, RandomField, Span, Verification};

#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// Without a name, nothing is recorded in the cluster and nothing is pruned.
    pub name: Option<String>,
    /// The chosen environment, which is empty if there are some and none was chosen.
    pub environment: Option<String>,
    /// Those that the stack file declares.
    pub environments: Vec<String>,
    /// The platform to assume where there is no cluster.
    pub target: Option<String>,
    pub default_namespace: DefaultNamespace,
    /// The enabled components.
    pub components: Vec<Component>,
    pub cluster: Option<Spanned<ClusterPin>>,
    /// What the cluster must be like, as constraints by their keys: `kubernetes` may be `>= 1.32`.
    pub requires: BTreeMap<String, Spanned<String>>,
    pub readiness: Vec<Spanned<ReadinessRule>>,
    pub allow: Vec<Spanned<Allowance>>,
    /// Remedies switched on or off, by the names of their findings. The name `all` sets the default.
    pub remedies: BTreeMap<String, Spanned<bool>>,
    /// The user's additions to the built-in knowledge of operators and platforms.
    pub knowledge: Vec<Spanned<Value>>,
    pub verify: Verification,
    /// Prefixes of image names, and what replaces each. The objects have been mirrored already.
    pub image_mirror: Vec<(String, String)>,
    /// The values of secret variables, which all output masks.
    pub secrets: Vec<String>,
    /// Set if Flux or Argo CD installs it.
    pub gitops: Option<GitOps>,
    /// What loading had to say.
    pub findings: Vec<Finding>,
}

/// The namespace for what has none in the stack's files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DefaultNamespace {
    /// Nothing takes it.
    #[default]
    Unused,
    /// By `-n`.
    Given(String),
    /// That of the kubeconfig's context.
    OfContext(String),
}

impl DefaultNamespace {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Unused => None,
            Self::Given(name) | Self::OfContext(name) => Some(name),
        }
    }
}

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Component {
    pub name: String,
    /// Its entry in the stack file.
    pub declared: Option<Span>,
    /// Created if absent, and the default for objects without one.
    pub namespace: Option<String>,
    /// In the order of their source, with patches applied. Those without a namespace don't have the default yet.
    pub objects: Vec<Object>,
    pub release: Option<Release>,
    /// The names of its files, folders and renderings that have nothing in them.
    pub empty_inputs: Vec<String>,
    /// Whether its files are ordered by run levels, as an OpenShift payload's are.
    pub is_payload: bool,
    /// Whether a secret variable flows into its objects.
    pub reads_secret: bool,
    /// Set while the objects are provisional, or still unknown, and must be made at the component's turn.
    pub deferral: Option<Deferral>,
    /// Components that must be ready first: those of `needs`, and those whose outputs it reads.
    pub needs: Vec<Spanned<String>>,
    pub provides: Vec<Spanned<Provided>>,
    /// Objects of which its copy wins over other components' and other tools'.
    pub owns: Vec<Spanned<ObjectPattern>>,
    /// Objects that go before all others that could start. `critical: true` is the pattern `*`.
    pub critical: Vec<Spanned<ObjectPattern>>,
    /// How soon after the start of the run the objects must be ready. A bare duration has the pattern `*`.
    pub deadlines: Vec<Spanned<(ObjectPattern, Duration)>>,
    /// How long each of its objects may take to become ready.
    pub timeout: Option<Duration>,
    /// Whether it is no Kubernetes objects, as a playbook isn't.
    pub is_external: bool,
    /// What it would change outside the cluster, if that has been worked out.
    pub preview: Option<crate::preview::Preview>,
    /// Whether it is rolled back if it doesn't become ready.
    pub is_atomic: bool,
    /// Set if it was written for another deployer. Its `needs` then give way to what the objects say.
    pub imported: Option<Imported>,
}

#[derive(Clone, Copy, Debug)]
pub struct Imported {
    /// Whether that deployer waits for it to become ready before it starts those that need it.
    pub waits: bool,
}

#[derive(Clone, Debug)]
pub enum Deferral {
    /// The chart calls `lookup`, for these objects as far as its templates spell them out.
    Lookup(Vec<ObjectPattern>),
    /// It reads outputs that exist only once another component has run.
    Outputs,
    /// It is a playbook, which runs at its turn.
    Playbook,
    /// It registers nodes with OpenCHAMI at its turn.
    Nodes,
}

impl Deferral {
    /// Whether the component is no Kubernetes objects, but work of another kind that is done at its turn.
    pub fn is_external(&self) -> bool {
        matches!(self, Self::Playbook | Self::Nodes)
    }
}

/// What a component brings about at run time, with no manifest to show it.
#[derive(Clone, Debug)]
pub enum Provided {
    /// Written `Kind.group`.
    Kind(GroupKind),
    /// Written `Kind/name` or `Kind/namespace/name`.
    Object(ObjectPattern),
}

/// What a Helm release record needs beside the component's objects.
#[derive(Clone, Debug, Default)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    /// Where its records are, if Flux keeps them in another namespace.
    pub storage_namespace: Option<String>,
    /// `Chart.yaml`.
    pub metadata: Value,
    /// The chart's own `values.yaml`.
    pub default_values: Value,
    /// The user's values, merged.
    pub values: Value,
    /// The chart's own files outside `charts/`, by path, which Helm itself would store in the record.
    pub files: ChartFiles,
    /// The files of its subcharts at any depth, each with a folder in which Helm would find it.
    pub subcharts: Vec<(String, ChartFiles)>,
    /// Where anyone can fetch the same chart, if a repository's URL and a version say so.
    pub reference: Option<ChartReference>,
    /// Whether the component has patches, which may also have dropped objects.
    pub is_patched: bool,
    /// Whether the chart may read `.Release.IsInstall` or `.Release.IsUpgrade`.
    pub tells_upgrades_apart: bool,
    /// A component's objects are those of the next revision. If the chart reads its revision, and its version and values
    /// are those of the deployed one, these are its objects as that revision.
    pub objects_as_deployed: Option<Vec<Object>>,
    pub random_in_hooks: Vec<RandomField>,
    /// Known only without a cluster, in which the chart might find what it made up before.
    pub random_in_objects: Vec<RandomField>,
    pub calls_lookup: bool,
    /// In a rollback, the revision of the release that had these objects.
    pub restores: Option<i64>,
}

impl Release {
    pub fn records_namespace(&self) -> &str {
        self.storage_namespace.as_ref().unwrap_or(&self.namespace)
    }

    /// What is the same in a hook each time it is rendered.
    pub fn without_random_fields(&self, mut hook: Value) -> Value {
        let fields = self.random_in_hooks.iter().filter(|field| field.is_in(&hook));
        let paths: Vec<_> = fields.map(|field| field.path.clone()).collect();
        FieldPath::remove_all(&paths, &mut hook);
        hook
    }
}

pub type ChartFiles = std::sync::Arc<BTreeMap<String, Vec<u8>>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChartReference {
    /// The URL of a Helm repository, or `oci://` and a registry's path up to the chart.
    pub repository: String,
    pub name: String,
    /// The one that was fetched, even if a range was asked for.
    pub version: String,
    pub plain_http: bool,
}

/// The only cluster that a stack may touch. All that is given must match.
#[derive(Clone, Debug, Default)]
pub struct ClusterPin {
    pub context: Option<String>,
    pub server: Option<String>,
    /// The UID of the `kube-system` namespace.
    pub uid: Option<String>,
}

/// CEL expressions in the shape of Flux's `healthCheckExprs`.
#[derive(Clone, Debug)]
pub struct ReadinessRule {
    pub kind: GroupKind,
    pub in_progress: Option<String>,
    pub failed: Option<String>,
    pub current: String,
}

#[derive(Clone, Debug)]
pub struct Allowance {
    pub finding: String,
    pub reason: String,
    pub component: Option<String>,
    pub object: Option<ObjectPattern>,
}

impl Allowance {
    pub fn covers(&self, finding: &Finding) -> bool {
        self.finding == finding.rule.name
            && (self.component.is_none() || self.component == finding.component)
            && self
                .object
                .as_ref()
                .is_none_or(|pattern| finding.object.as_ref().is_some_and(|key| pattern.matches(key)))
    }
}
