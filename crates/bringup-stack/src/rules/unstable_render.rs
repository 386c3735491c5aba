use bringup_model::{Finding, Severity, quoted_list};

use crate::RenderContext;
use crate::sources::helm::Trial;

bringup_model::rule! {
    /// A chart generates a new value each time it is rendered, such as a password, a certificate or a timestamp.
    ///
    /// ## Why it matters
    /// Every apply changes the object, runs the upgrade hooks and may restart pods. A database keeps its first password,
    /// so its clients are then locked out. This is a note before the first install, and a warning afterwards.
    ///
    /// A chart that keeps such values with `lookup` is safe, except under Argo CD, where `lookup` finds nothing.
    ///
    /// ## What to do
    /// Give the chart a fixed value or an existing Secret, or let cert-manager issue the certificate. Allow this
    /// finding if the change is meant.
    pub UNSTABLE_RENDER = "unstable-render"
}

pub(crate) fn check(trial: &Trial, target: &RenderContext) -> Option<Finding> {
    let (release, calls_lookup) = (&trial.renderer.release, !trial.renderer.scan.lookups.is_empty());
    if calls_lookup && !target.is_for_argo_cd {
        return None;
    }
    let noise = trial.unstable_fields();
    let fields: Vec<_> = noise.iter().filter_map(|(position, path)| Some((trial.non_hook(*position)?, path))).collect();
    let ((object, path), others) = fields.split_first()?;
    let is_installed = !target.history_of(release).next.is_install;
    let severity = if is_installed || target.is_for_argo_cd { Severity::Warning } else { Severity::Note };
    let message = format!("`{path}` of {} is different each time the chart is rendered", object.key);
    // The rendered line is no place to point at, since it holds the password.
    let mut finding =
        UNSTABLE_RENDER.finding(severity, message).about(object.key.clone()).label(trial.renderer.span.clone(), "");
    if !others.is_empty() {
        let others = others.iter().map(|(object, path)| format!("{} {path}", object.key));
        finding = finding.note(format!("this also applies to {}", quoted_list(others)));
    }
    if calls_lookup {
        finding = finding.note("the chart calls `lookup`, which finds nothing under Argo CD");
    }
    Some(finding.help("give the chart a fixed value or an existing Secret, or every apply will change it"))
}
