use bringup_model::{FieldPath, Json};
use serde_json::Value;

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::validation::{MAX_ANNOTATION_BYTES, annotation_bytes};
use crate::{Deployer, Purpose};

bringup_model::rule! {
    /// An object is too large for client-side apply, which copies it into an annotation.
    ///
    /// ## Why it matters
    /// `kubectl apply` and Argo CD store the whole object, as compact JSON, in `last-applied-configuration`. An object's
    /// annotations may have 262144 bytes in all, and large CRDs have more. bringup applies server-side, so only
    /// `check --for kubectl` and `--for argocd` report this.
    ///
    /// ## What to do
    /// Use `kubectl apply --server-side`, or Argo CD's sync option `ServerSideApply=true`.
    pub ANNOTATION_TOO_LONG = "annotation-too-long"
}

pub(super) static CHECK: Check =
    Check::new(check).only_for(|purpose| matches!(purpose, Purpose::For(Deployer::Kubectl | Deployer::ArgoCd)));

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Go writes `<`, `>` and `&` as six characters each.
fn size(value: &Value) -> usize {
    let text = value.to_string();
    text.len() + 5 * text.matches(['<', '>', '&']).count()
}

/// Goes down for as long as one child is nearly all of its parent, and then lists the largest children.
fn largest(value: &Value, path: &FieldPath) -> Vec<(usize, FieldPath)> {
    let mut children: Vec<_> = FieldPath::from("*")
        .expand(value)
        .into_iter()
        .map(|(step, child)| (size(child), path.join(step), child))
        .collect();
    children.sort_by_key(|(size, ..)| std::cmp::Reverse(*size));
    match children.first() {
        Some((most, path, child)) if most * 10 > size(value) * 8 && (child.is_object() || child.is_array()) => {
            largest(child, path)
        }
        _ => children.into_iter().take(3).map(|(size, path, _)| (size, path)).collect(),
    }
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let Purpose::For(deployer) = findings.purpose else { return };
    for (id, item) in forecast.written() {
        let is_on = |option| deployer == Deployer::ArgoCd && forecast.plan.stack.syncs_with(item, option);
        let total = annotation_bytes(item.at("metadata")) + LAST_APPLIED.len() + size(&item.body);
        if total <= MAX_ANNOTATION_BYTES
            || is_on("ServerSideApply")
            || is_on("Replace")
            || item.hook().is_some() && deployer == Deployer::ArgoCd
        {
            continue;
        }
        let mut finding = ANNOTATION_TOO_LONG
            .error(format!("{} is too long for client-side apply: its annotations would have {total} bytes, and the limit is {MAX_ANNOTATION_BYTES} bytes", item.key))
            .note(format!("the whole object is copied into `metadata.annotations`, as `{LAST_APPLIED}`"));
        finding.notes.extend(
            largest(&item.body, &FieldPath::default())
                .iter()
                .map(|(size, path)| format!("{size} bytes are in `{path}`")),
        );
        let help = match deployer {
            Deployer::ArgoCd => {
                "set the sync option `ServerSideApply=true`, on the Application or in the object's `argocd.argoproj.io/sync-options`"
            }
            _ => "use `kubectl apply --server-side`",
        };
        findings.add_at(id, "", finding.help(help));
    }
}
