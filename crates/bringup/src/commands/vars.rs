use bringup_model::did_you_mean;
use bringup_plan::rules::unknown_name::UNKNOWN_NAME;
use bringup_stack::{Assignment, Layer, Variable};
use clap::Args;
use serde_json::{Value, json};

use crate::arguments::InputFlags;
use crate::failure::Failure;
use crate::output::{Format, OutputFlag, Printer};
use crate::playbooks::PlaybookFlags;
use crate::prepare::Sources;

/// A longer value is cut short in the list of all.
const WIDEST_VALUE: usize = 60;

/// Shows each variable's value, where it comes from and what it overrides, with secrets masked
#[derive(Args)]
#[command(after_help = "Examples:
  bringup vars --env prod
  bringup vars driver_version
  bringup vars cluster_name -f site.yml -i inventory.ini")]
pub(crate) struct Vars {
    /// One variable: NAME in every scope, COMPONENT.NAME, or outputs.COMPONENT.NAME
    #[arg(value_name = "NAME")]
    variable: Option<String>,
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    playbook: PlaybookFlags,
}

impl Vars {
    pub(super) fn run(self, printer: &Printer) -> Result<(), Failure> {
        let analyses = self.playbook.analyse(&self.input)?;
        if !analyses.is_empty() {
            return super::playbook_vars::show(&analyses, self.variable.as_deref(), printer);
        }
        let all = Sources::open(&self.input, printer)?.loader.variables();
        let is_asked_for =
            |variable: &&Variable| self.variable.as_deref().is_none_or(|name| names(variable).contains(&name));
        let shown: Vec<&Variable> = all.iter().filter(is_asked_for).collect();
        match (printer.format(), &self.variable) {
            (_, Some(name)) if shown.is_empty() => {
                let help = did_you_mean(name, all.iter().flat_map(names));
                let finding = UNKNOWN_NAME.error(format!("there is no variable `{name}`"));
                return Err(Failure::cannot_run(finding.help(help.as_deref().unwrap_or("`bringup vars` lists them"))));
            }
            (Format::Text, Some(_)) => shown.iter().for_each(|variable| printer.data(&history(variable))),
            (Format::Text, None) if shown.is_empty() => printer.say("The stack has no variables."),
            (Format::Text, None) => printer.data(&table(&shown)),
            _ => printer.document(json!({"variables": shown.into_iter().map(shape).collect::<Value>()})),
        }
        Ok(())
    }
}

/// With its scope, and without.
fn names(variable: &Variable) -> [&str; 2] {
    [&variable.name, variable.name.rsplit('.').next().unwrap_or_default()]
}

fn value(variable: &Variable) -> String {
    variable.value.as_ref().map_or("(once the playbook has run)".to_owned(), Value::to_string)
}

fn place(assignment: &Assignment) -> String {
    let layer = &assignment.layer;
    assignment.span.as_ref().map_or_else(|| layer.to_string(), |span| format!("{span} ({layer})"))
}

fn table(variables: &[&Variable]) -> String {
    let row = |variable: &&Variable| {
        let mut value = value(variable);
        if value.chars().count() > WIDEST_VALUE {
            value = value.chars().take(WIDEST_VALUE - 1).chain(['…']).collect();
        }
        let places: Vec<String> = [&variable.winner].into_iter().chain(&variable.overridden).map(place).collect();
        [variable.name.clone(), value, places.join(", over ")]
    };
    crate::output::table(["NAME", "VALUE", "FROM"], variables.iter().map(row))
}

fn history(variable: &Variable) -> String {
    let step =
        |verb: &str, assignment: &Assignment| format!("  {verb} {}: {}\n", place(assignment), assignment.written);
    let secret = if variable.is_secret { " (secret)" } else { "" };
    let head = format!("{} = {}{secret}\n{}", variable.name, value(variable), step("from", &variable.winner));
    variable.overridden.iter().fold(head, |text, assignment| text + &step("over", assignment))
}

fn shape(variable: &Variable) -> Value {
    let source = |assignment: &Assignment| {
        let (layer, environment) = match &assignment.layer {
            Layer::Environment(name) => ("environment".to_owned(), Some(name)),
            Layer::CommandLine => ("set".to_owned(), None),
            other => (other.to_string(), None),
        };
        let (file, line) = assignment.span.as_ref().map(|span| (&span.source.name, span.line())).unzip();
        json!({"layer": layer, "environment": environment, "file": file, "line": line, "written": assignment.written})
    };
    json!({
        "name": variable.name,
        "value": variable.value,
        "known": variable.value.is_some(),
        "secret": variable.is_secret,
        "from": source(&variable.winner),
        "overrides": variable.overridden.iter().map(source).collect::<Value>(),
    })
}
