use std::rc::Rc;
use std::sync::LazyLock;

use bringup_model::{Finding, Severity};
use regex::Regex;

use crate::eval::Eval;
use crate::jinja::{Site, Template};

bringup_model::rule! {
    /// Ansible evaluates braces that were meant for another tool, such as cloud-init, Prometheus, Helm or Docker.
    ///
    /// ## Why it matters
    /// Ansible renders the whole template first. It fails on the other tool's names and syntax, or, behind a `default`,
    /// silently writes the fallback.
    ///
    /// ## What to do
    /// Put the other tool's syntax between `{% raw %}` and `{% endraw %}`. In YAML, tag the string `!unsafe`. If
    /// Ansible has nothing to fill in, use `copy`.
    pub FOREIGN_TEMPLATE = "ansible-foreign-template"
}

const CLOUD_INIT_NAMES: [&str; 8] =
    ["ds", "v1", "instance_data", "merged_cfg", "merged_system_cfg", "sys_info", "local_hostname", "instance_id"];

/// Go's templates start an action with a dot, a dollar or a keyword and its operand.
static FOREIGN_SYNTAX: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\{\{-?\s*(?:[.$]|/\*|[a-zA-Z]+\s+[.$"(])[^\n]*?\}\}|\$\{#[\w@*\[\]]*\}"#).ok());

pub(super) fn finding(severity: Severity, site: &Site, what: &str, tool: &str) -> Finding {
    FOREIGN_TEMPLATE
        .finding(severity, format!("`{what}` is meant for {tool}, but Ansible evaluates it first"))
        .label(site.span(), "not escaped")
        .help("put it between `{% raw %}` and `{% endraw %}`")
}

/// A name with the keys that follow it.
pub(super) fn phrase(site: &Site) -> &str {
    let rest = site.template.text.get(site.range.start..).unwrap_or_default();
    rest.split(|c: char| !c.is_alphanumeric() && !"_. ".contains(c)).next().unwrap_or_default().trim_end()
}

/// The tool that an undefined name belongs to.
pub(super) fn owner(name: &str, site: &Site) -> Option<&'static str> {
    let text = &site.template.text;
    let before = text.get(..site.range.start).unwrap_or_default();
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_cloud_init = text.contains("## template: jinja") || text.contains("#cloud-config");
    match name {
        "ds" | "v1" if is_cloud_init || text.contains("ds.meta_data") => Some("cloud-init"),
        _ if text.contains("## template: jinja") && CLOUD_INIT_NAMES.contains(&name) => Some("cloud-init"),
        "if" | "else" | "end" | "range" | "with" | "include" | "template" | "toYaml" | "toJson" | "json"
            if line.trim_end_matches([' ', '-']).ends_with("{{") =>
        {
            Some("a Go template")
        }
        "github" | "secrets" | "matrix" | "steps" | "runner" if line.trim_end().ends_with("${{") => {
            Some("GitHub Actions")
        }
        "instance" | "job" | "pod" | "node" | "gpu" | "device" | "le" | "container"
            if line.contains("legendFormat") =>
        {
            Some("Grafana")
        }
        _ => None,
    }
}

/// Returns whether another tool's syntax is why the template doesn't parse.
pub(crate) fn check_unparsed(eval: &mut Eval<'_>, template: &Rc<Template>, offset: usize) -> bool {
    let Some(syntax) = &*FOREIGN_SYNTAX else { return false };
    let is_cause = |found: &regex::Match<'_>| {
        found.range().contains(&offset) || (found.as_str().starts_with('$') && offset >= found.start())
    };
    let is_escaped = |found: &regex::Match<'_>| {
        template.text[..found.start()].rfind("raw %}").is_some_and(|at| !template.text[..at].ends_with("end"))
    };
    let Some(found) = syntax.find_iter(&template.text).filter(|found| !is_escaped(found)).find(is_cause) else {
        return false;
    };
    if let Some(severity) = eval.failure_severity() {
        let (site, tool) =
            (template.site(found.range()), if found.as_str().starts_with('$') { "the shell" } else { "a Go template" });
        eval.report(template.id, &site, finding(severity, &site, found.as_str(), tool));
    }
    true
}
