use bringup_model::{GroupKind, Span};

use crate::eval::Eval;
use crate::logic::Cond;
use crate::syntax::{FREE_FORM, Task};
use crate::value::{HOLE_START, Value};

bringup_model::rule! {
    /// A task creates an operator's resource after its Subscription, and nothing waits for the resource's CRD in between.
    ///
    /// ## Why it matters
    /// OLM installs an operator some time after the Subscription is made, and some operators register their CRDs only after
    /// their ClusterServiceVersion has succeeded. Until then the task fails with "Failed to find exact match for". It passes on
    /// a second run, so the race is easily missed.
    ///
    /// ## What to do
    /// Wait with `kubernetes.core.k8s_info` on the CustomResourceDefinition, with `wait_condition: {type: Established}` or
    /// `until`. Or give the creating task `retries` and `until`.
    pub RESOURCE_BEFORE_CRD = "ansible-resource-before-crd"
}

/// The groups that a cluster with OLM has before any operator is subscribed to.
const PLATFORM_GROUPS: &str = include_str!("platform_groups.txt");
const COMMON_WORDS: [&str; 12] = [
    "operator",
    "operators",
    "openshift",
    "certified",
    "redhat",
    "community",
    "com",
    "org",
    "dev",
    "system",
    "cluster",
    "k8s",
];

#[derive(Default)]
pub(crate) struct Operators {
    installs: Vec<OperatorInstall>,
    /// The names of CRDs, or `kind.group`, that are known to be served, and when.
    served: Vec<(Cond, String)>,
}

struct OperatorInstall {
    span: Span,
    when: Cond,
    words: Vec<String>,
    /// Whether a resource has been taken for this operator's.
    is_matched: bool,
}

struct Resource {
    api_version: String,
    kind: String,
    name: String,
    namespace: String,
}

pub(crate) fn is_kubernetes_module(name: &str) -> bool {
    name.rsplit('.').next() == Some("k8s")
}

pub(crate) fn check_kubernetes_task(eval: &mut Eval<'_>, task: &Task, arguments: &Value) {
    let (module, when) = (task.module().rsplit('.').next().unwrap_or_default(), eval.lane.guard);
    let waits = task.is_retried || arguments.get("wait").is_some_and(|wait| wait.as_flag() != Some(false));
    let asks_for_crd = |until: &Value| matches!(until, Value::Lazy(it) if it.text.contains("CustomResourceDefinition"));
    if (module == "k8s_cluster_info" && waits) || task.until.iter().any(asks_for_crd) {
        return eval.world.operators.served.push((when, HOLE_START.into()));
    }
    if matches!(module, "command" | "shell") {
        let text = arguments.get(FREE_FORM).or(arguments.get("cmd")).or(arguments.get("argv"));
        let text = text
            .map(Value::as_items)
            .unwrap_or_default()
            .iter()
            .map(Value::printed)
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase();
        let is_about_crds = ["crd", "customresourcedefinition", "api-resources"].iter().any(|word| text.contains(word));
        if is_about_crds && (waits || text.contains("wait") || text.contains("until")) {
            let names = text.split([' ', '/', '\n', '=', '"', '\'']).filter(|word| word.contains(['.', HOLE_START]));
            eval.world.operators.served.extend(names.map(|name| (when, name.to_owned())));
        }
        return;
    }
    if !matches!(module, "k8s" | "k8s_info") || arguments.get("state").and_then(Value::as_str) == Some("absent") {
        return;
    }
    for resource in resources(arguments, &eval.loaded) {
        let operators = &mut eval.world.operators;
        let group = resource.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let is_install = match resource.kind.as_str() {
            "Subscription" => module == "k8s" && group == "operators.coreos.com",
            "ClusterServiceVersion" => waits && operators.installs.is_empty(),
            _ => false,
        };
        if is_install {
            let words = words(&format!("{} {}", resource.name, resource.namespace));
            operators.installs.push(OperatorInstall { span: task.span.clone(), when, words, is_matched: false });
        } else if resource.kind == "CustomResourceDefinition" && (waits || module == "k8s") {
            operators.served.push((when, if resource.name.is_empty() { HOLE_START.into() } else { resource.name }));
        } else if is_custom(group) && !resource.kind.contains(HOLE_START) {
            if module == "k8s" {
                check_creation(eval, task, &GroupKind::new(group, &resource.kind));
            }
            if module == "k8s" || waits {
                eval.world.operators.served.push((when, format!("{}.{group}", resource.kind)));
            }
        }
    }
}

fn is_custom(group: &str) -> bool {
    let is_platform = |known: &str| known.strip_prefix('*').map_or(known == group, |ending| group.ends_with(ending));
    group.contains('.') && !group.contains(HOLE_START) && !PLATFORM_GROUPS.lines().any(is_platform)
}

fn check_creation(eval: &mut Eval<'_>, task: &Task, kind: &GroupKind) {
    let (operators, logic) = (&mut eval.world.operators, &mut eval.world.logic);
    let own = words(&format!("{} {}", kind.group, kind.kind));
    let initials: String = kind.kind.chars().filter(char::is_ascii_uppercase).collect::<String>().to_lowercase();
    let is_akin = |install: &OperatorInstall| {
        install.words.iter().any(|word| *word == initials || own.iter().any(|it| it.contains(word)))
    };
    // Which operator brings a kind isn't written anywhere. Failing a likeness of names, it is the latest without one.
    let index = operators
        .installs
        .iter()
        .rposition(is_akin)
        .or_else(|| operators.installs.iter().rposition(|it| !it.is_matched));
    let Some(install) = index.map(|index| &mut operators.installs[index]) else { return };
    install.is_matched = true;
    // An operator's CRDs arrive together, so a wait for any of the group's will do.
    let covers =
        |name: &str| name.contains(HOLE_START) || name.split_once('.').is_some_and(|(_, group)| group == kind.group);
    let waits = operators.served.iter().filter(|(_, name)| covers(name));
    let is_early = waits.fold(install.when, |is_early, (when, _)| logic.and(is_early, !*when));
    let span = install.span.clone();
    if !task.is_retried && eval.under(is_early, Eval::is_plausible) {
        let finding = RESOURCE_BEFORE_CRD
            .warning(format!("this creates a `{}`, and nothing has waited for its CRD in `{}`", kind.kind, kind.group))
            .label(task.span.clone(), "may run before the kind is served")
            .label(span, "this task starts the operator's installation")
            .help("wait for the CustomResourceDefinition with `k8s_info`, or give this task `retries` and `until`");
        eval.world.findings.add(eval.world.steps, (&task.span.source.name, task.span.range.start), finding);
    }
}

fn words(text: &str) -> Vec<String> {
    let all = text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_lowercase);
    all.filter(|word| word.len() > 2 && !COMMON_WORDS.contains(&word.as_str())).collect()
}

fn resources(arguments: &Value, loaded: &[Value]) -> Vec<Resource> {
    let definition = arguments.get("definition").or(arguments.get("resource_definition")).unwrap_or(&Value::Null);
    let texts =
        definition.as_items().iter().chain(loaded).filter(|it| matches!(it, Value::Text(_) | Value::Partial(_)));
    let mut documents: Vec<Value> =
        definition.as_items().iter().filter(|it| matches!(it, Value::Map(_))).cloned().collect();
    for text in texts {
        documents.extend(text.printed().split("\n---").map(outline));
    }
    if documents.is_empty() {
        documents.push(Value::Null);
    }
    let resource = |document: &Value| {
        let field = |own: Option<&Value>, argument| {
            own.or(arguments.get(argument)).map(|it| it.printed().to_string()).unwrap_or_default()
        };
        let metadata = |key| document.get("metadata").unwrap_or(document).get(key);
        Resource {
            api_version: field(document.get("apiVersion"), "api_version"),
            kind: field(document.get("kind"), "kind"),
            name: field(metadata("name"), "name"),
            namespace: field(metadata("namespace"), "namespace"),
        }
    };
    documents.iter().map(resource).collect()
}

/// The first of each key in a manifest whose text has holes, and so may not be YAML.
fn outline(text: &str) -> Value {
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    let wanted = fields
        .filter(|(key, _)| matches!(*key, "apiVersion" | "kind") || matches!(key.trim_start(), "name" | "namespace"));
    Value::map(
        wanted.map(|(key, value)| (key.trim().into(), Value::text(crate::syntax::unquoted(value.trim())))).collect(),
    )
}
