use bringup_model::{Rule, did_you_mean};
use bringup_plan::rules::unknown_name::UNKNOWN_NAME;
use clap::Args;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::output::{Format, OutputFlag, Printer};

/// Says what a finding means and what to do about it, or lists all findings
#[derive(Args)]
#[command(after_help = "Example:
  bringup explain critical-pod-without-quota")]
pub(crate) struct Explain {
    /// The finding's name, as shown in brackets after `error` or `warning`
    name: Option<String>,
    #[command(flatten)]
    pub(super) output: OutputFlag,
}

impl Explain {
    pub(super) fn run(self, printer: &Printer) -> Result<(), Failure> {
        let mut rules = Rule::all();
        if let Some(name) = &self.name {
            let help = did_you_mean(name, rules.iter().map(|rule| rule.name))
                .unwrap_or_else(|| "`bringup explain` lists them".to_owned());
            rules.retain(|rule| rule.name == name);
            if rules.is_empty() {
                return Err(Failure::cannot_run(
                    UNKNOWN_NAME.error(format!("there is no finding `{name}`")).help(help),
                ));
            }
        }
        let width = rules.iter().map(|rule| rule.name.len()).max().unwrap_or_default();
        let entry = |rule: &&Rule| json!({"name": rule.name, "summary": rule.summary(), "docs": rule.docs()});
        match (printer.format(), self.name) {
            (Format::Text, Some(name)) => printer.data(&format!("# {name}\n\n{}", rules[0].docs())),
            (Format::Text, None) => {
                rules.iter().for_each(|rule| printer.data(&format!("{:width$}  {}\n", rule.name, rule.summary())));
            }
            _ => printer.document(json!({"rules": rules.iter().map(entry).collect::<Value>()})),
        }
        Ok(())
    }
}
