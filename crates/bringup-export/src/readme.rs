//! The bundle's own manual.

use std::fmt::Write;

use bringup_model::{Finding, count};

use crate::part::{Layout, Part};
use crate::{BundleFormat, CHECKSUMS};

pub(crate) fn of(layout: &Layout, format: &BundleFormat, findings: &[Finding]) -> String {
    let plan = layout.plan;
    let platform = plan.facts.target.as_ref().map(|name| format!("{name} ")).unwrap_or_default();
    let mut out = format!(
        "# {} for {}\n\nWritten by `bringup bundle` for a fresh {}cluster with Kubernetes {}. To change it, change the stack and\n\
         bundle again. `sha256sum --check {CHECKSUMS}` verifies the files.\n\n## Parts\n\n| Part | Holds | After |\n|---|---|---|\n",
        plan.stack.name.as_deref().unwrap_or("A stack"),
        format.name(),
        plain(&platform),
        plain(&plan.facts.kube_version),
    );
    for part in &layout.parts {
        let needs: Vec<&str> = part.needs.iter().map(|need| layout.parts[*need].name.as_str()).collect();
        _ = writeln!(out, "| {} | {} | {} |", part.name, plain(&contents(part)), needs.join(", "));
    }
    _ = write!(out, "\n{}", format.manual());
    let remedies = plan.findings.iter().filter(|it| it.severity == bringup_model::Severity::Remedy);
    for (title, listed) in
        [("Particular to this stack", Vec::from_iter(findings)), ("Fixed by bringup", remedies.collect())]
    {
        if !listed.is_empty() {
            _ = write!(out, "\n## {title}\n\n");
        }
        for finding in listed {
            let hide =
                |text: String, secret: &String| if secret.is_empty() { text } else { text.replace(secret, "***") };
            _ = writeln!(out, "- {}", plain(&plan.stack.secrets.iter().fold(finding.message.clone(), hide)));
        }
    }
    out
}

fn contents(part: &Part) -> String {
    let release = match part.chart.map(|release| &release.reference) {
        Some(Some(chart)) => Some(format!("the chart {} {} from {}", chart.name, chart.version, chart.repository)),
        Some(None) => Some("a copy of its chart".to_owned()),
        None => part.has_release().then(|| count(part.objects.len(), "object")),
    };
    let mut early = std::collections::BTreeMap::<&str, usize>::new();
    part.groundwork
        .iter()
        .for_each(|object| *early.entry(object["kind"].as_str().unwrap_or_default()).or_default() += 1);
    let early = [("CRD", part.crds.len())].into_iter().chain(early).filter(|(_, number)| *number > 0);
    early.map(|(kind, number)| count(number, kind)).chain(release).collect::<Vec<_>>().join(", ")
}

/// Text in which nothing is markup.
fn plain(text: &str) -> String {
    let escaped = |c: char| match c {
        '`' => "'".to_owned(),
        '\\' | '<' | '|' | '[' | '*' | '_' | '&' => format!("\\{c}"),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}
