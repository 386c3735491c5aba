//! `vars` for a playbook or a role.

use bringup_ansible::{Analysis, Resolution, Usage, VariableWrite};
use bringup_model::{Span, count, did_you_mean, quoted_list};
use bringup_plan::rules::unknown_name::UNKNOWN_NAME;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::output::{Format, Printer};

pub(super) fn show(analyses: &[Analysis], name: Option<&str>, printer: &Printer) -> Result<(), Failure> {
    let all = || analyses.iter().flat_map(|analysis| &analysis.variables);
    let shown: Vec<_> = all().filter(|(known, _)| name.is_none_or(|name| name == *known)).collect();
    match (printer.format(), name) {
        (_, Some(name)) if shown.is_empty() => {
            let help = did_you_mean(name, all().map(|(known, _)| known.as_str()));
            let finding = UNKNOWN_NAME.error(format!("nothing writes or reads `{name}`"));
            return Err(Failure::cannot_run(
                finding.help(help.as_deref().unwrap_or("leave out the name to list all variables")),
            ));
        }
        (Format::Text, Some(_)) => shown.iter().for_each(|(name, usage)| printer.data(&history(name, usage))),
        (Format::Text, None) => {
            let width = shown.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
            for (name, Usage { writes, reads }) in shown {
                printer.data(&format!(
                    "{name:width$}  {}, {}\n",
                    count(writes.len(), "write"),
                    count(reads.len(), "read")
                ));
            }
        }
        _ => printer.document(json!({"variables": shown.iter().map(|(name, it)| shape(name, it)).collect::<Value>()})),
    }
    Ok(())
}

fn history(name: &str, usage: &Usage) -> String {
    let write = |(index, write): (usize, &VariableWrite)| {
        let value = match &write.value {
            Some(value) if value.text().trim().contains('\n') => {
                format!(": {} …", value.text().lines().next().unwrap_or_default())
            }
            Some(value) => format!(": {}", value.text().trim()),
            None => if write.is_secret { " (secret)" } else { "" }.to_owned(),
        };
        format!("  [{}] {}, {}{value}", index + 1, write.span, write.layer)
    };
    let outcome = |outcome: &Resolution| {
        let winner = outcome.winner.map_or("undefined".to_owned(), |index| format!("[{}]", index + 1));
        format!("{winner} on {}", quoted_list(&outcome.hosts))
    };
    let reads = usage.reads.iter().map(|read| match read.outcomes.as_slice() {
        [] => format!("  {}: not reached", read.span),
        outcomes => format!("  {}: {}", read.span, outcomes.iter().map(outcome).collect::<Vec<_>>().join("; ")),
    });
    let mut lines = vec![format!(
        "`{name}` has {}, from the lowest precedence to the highest:",
        count(usage.writes.len(), "write")
    )];
    lines.extend(usage.writes.iter().enumerate().map(write));
    lines.push(format!("and {}, each with the write that wins:", count(usage.reads.len(), "read")));
    lines.extend(reads);
    lines.join("\n") + "\n"
}

fn shape(name: &str, usage: &Usage) -> Value {
    let writes = usage.writes.iter().map(|VariableWrite { span, layer, value, is_secret }| {
        let written = value.as_ref().map(Span::text);
        json!({"layer": layer.name(), "file": span.source.name, "line": span.line(), "written": written, "secret": is_secret})
    });
    let reads = usage.reads.iter().map(|read| {
        let winners: Value = read.outcomes.iter().map(|it| json!({"write": it.winner, "hosts": it.hosts})).collect();
        json!({"file": read.span.source.name, "line": read.span.line(), "winners": winners})
    });
    json!({"name": name, "writes": writes.collect::<Value>(), "reads": reads.collect::<Value>()})
}
