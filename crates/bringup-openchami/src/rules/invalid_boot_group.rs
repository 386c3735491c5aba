use std::sync::{Arc, LazyLock};

use bringup_model::{Finding, Source};
use regex::Regex;

use crate::Group;

bringup_model::rule! {
    /// A group of an `openchami` component has a name, a kernel, parameters or a template that would not reach a node as written.
    ///
    /// ## Why it matters
    /// boot-service needs an HTTP URL or an absolute path. It HTML-escapes the boot script, so `&`, `+`, `<`, `>` and
    /// quotes arrive as `&amp;` and so on, and a line break starts a new command. metadata-service v0.2.1 refuses a
    /// template with a bare `{{ name }}` that it doesn't know, even a loop variable.
    ///
    /// ## What to do
    /// In a URL, write `+` as `%2B`. Avoid URLs with several query parameters, and quoted kernel parameters. In a
    /// template, put the name in parentheses, which means the same to cloud-init.
    pub INVALID_BOOT_GROUP = "invalid-boot-group"
}

/// What Go's `html/template` makes of each.
pub(crate) const ESCAPES: [(char, &str); 6] =
    [('&', "&amp;"), ('+', "&#43;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];

pub(crate) fn check(group: &Group) -> Vec<Finding> {
    let mut findings = Vec::new();
    let fields =
        [("kernel", Some(&group.kernel)), ("initrd", group.initrd.as_ref()), ("params", group.params.as_ref())];
    for (key, field) in fields.into_iter().filter_map(|(key, field)| Some((key, field?))) {
        let text = &field.value;
        let is_location = ["http://", "https://", "/"].iter().any(|it| text.len() > it.len() && text.starts_with(it));
        let finding = if key != "params" && (!is_location || text.contains(char::is_whitespace)) {
            INVALID_BOOT_GROUP.error(format!("`{key}` must be an HTTP URL or an absolute path, without spaces"))
        } else if text.contains(char::is_control) {
            let finding = INVALID_BOOT_GROUP.error(format!("`{key}` must be one line"));
            finding.help("to spread it over several in YAML, start it with `>-`")
        } else if let Some((mark, escaped)) = ESCAPES.iter().find(|(mark, _)| text.contains(*mark)) {
            INVALID_BOOT_GROUP
                .warning(format!("boot-service escapes the `{mark}` in `{key}`, so a node receives `{escaped}`"))
        } else {
            continue;
        };
        findings.push(finding.label(field.span.clone(), ""));
    }
    findings.extend(group.cloud_init.as_ref().and_then(|template| check_template(template, group)));
    findings
}

fn check_template(template: &Arc<Source>, group: &Group) -> Option<Finding> {
    static BARE_NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\{\{\s*([\w.]+)\s*\}\}|\{%\s*for\s+\w+\s+in\s+([\w.]+)\s*%\}").ok());
    if template.text.trim().is_empty() {
        return Some(
            INVALID_BOOT_GROUP.error(format!("`{}` is empty", template.name)).label(group.declared.clone(), ""),
        );
    }
    let is_in_sample = |name: &str| match name.split('.').collect::<Vec<_>>()[..] {
        ["ds", "meta_data", key, ..] => ["hostname", "instance_data"].contains(&key),
        [root, ..] => root == "ds",
        [] => true,
    };
    let mut names = BARE_NAME.as_ref()?.captures_iter(&template.text).filter_map(|it| it.get(1).or(it.get(2)));
    let name = names.find(|name| !is_in_sample(name.as_str()))?;
    let message = format!("metadata-service v0.2.1 refuses this template, since it doesn't know `{}`", name.as_str());
    let help = format!("write `({})`, which it passes on to cloud-init unchecked", name.as_str());
    Some(INVALID_BOOT_GROUP.warning(message).label(template.span(name.range()), "").help(help))
}

pub(crate) fn check_names(groups: &[Group]) -> Vec<Finding> {
    let judge = |(position, group): (usize, &Group)| {
        let Group { name, declared, .. } = group;
        let twin = groups[..position].iter().find(|other| other.name.eq_ignore_ascii_case(name));
        let message = if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            "a group's name has only letters, digits, `_` and `-`".to_owned()
        } else if name.eq_ignore_ascii_case("default") {
            "boot-service keeps the scripts of a configuration named `default` for minutes after it has changed"
                .to_owned()
        } else {
            format!("SMD ignores letter case, so `{name}` and `{}` would be one group", twin?.name)
        };
        Some(INVALID_BOOT_GROUP.error(message).label(declared.clone(), ""))
    };
    groups.iter().enumerate().filter_map(judge).collect()
}
