use bringup_cluster::{Cluster, WhyScope};
use bringup_knowledge::Knowledge;
use bringup_model::Severity;
use bringup_stack::read_knowledge;
use bringup_tools::Tools;
use clap::Args;
use tokio::task::block_in_place;

use crate::arguments::{ClusterFlags, STACK_FILE, SettingsFlags};
use crate::failure::{Failure, verdict};
use crate::output::{OutputFlag, Printer};

/// Explains what is stuck in a live cluster, whoever installed it
#[derive(Args)]
#[command(after_help = "It only reads, and exits with 1 if it finds a cause.

Examples:
  bringup why
  bringup why -n gpu-operator
  bringup why deploy/cert-manager-webhook -n cert-manager
  bringup why certificate/serving -f stacks/prod.yaml -o json")]
pub(crate) struct Why {
    /// The object to explain, written as for kubectl [default: everything that is unhealthy]
    #[arg(value_name = "KIND/NAME", value_parser = subject)]
    subject: Option<(String, String)>,
    /// Looks in this namespace [default: the context's, or all if that is `default` and no object is named]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Looks in all namespaces
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    settings: SettingsFlags,
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Why {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let knowledge = self.knowledge(printer)?;
        let cluster = Cluster::connect(&self.cluster.access())?;
        let is_chosen = !self.all_namespaces && (self.subject.is_some() || cluster.default_namespace != "default");
        let namespace = self.namespace.or_else(|| is_chosen.then(|| cluster.default_namespace.clone()));
        let place = namespace.as_ref().map_or("any namespace".to_owned(), |name| format!("the namespace `{name}`"));
        let is_survey = self.subject.is_none();
        let findings = cluster.why(&WhyScope { subject: self.subject, namespace }, knowledge).await?;
        if findings.is_empty() && is_survey {
            printer.say(&format!("Nothing is stuck in {place} of {cluster}"));
        }
        printer.findings(&findings);
        verdict(&findings, Severity::Warning)
    }

    fn knowledge(&self, printer: &Printer) -> Result<Knowledge, Failure> {
        let Some(input) = self.settings.input() else { return Ok(Knowledge::builtin()) };
        let stack = block_in_place(|| read_knowledge(&input.inputs(), &Tools::quiet())).map_err(Failure::from);
        match stack.and_then(|stack| Knowledge::of(&stack).map_err(Failure::of_input)) {
            // A half-written file that happens to be in the folder must not keep anyone from a stuck cluster.
            Err(_) if self.settings.file.is_none() => {
                printer.say(&format!(
                    "Continuing without the knowledge in `{STACK_FILE}`. Pass `-f {STACK_FILE}` to see its error"
                ));
                Ok(Knowledge::builtin())
            }
            result => result,
        }
    }
}

fn subject(text: &str) -> Result<(String, String), &'static str> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [kind, name] if !kind.is_empty() && !name.is_empty() => Ok((kind.to_owned(), name.to_owned())),
        _ => Err("write it like `deployment/app`, with the namespace after `-n`"),
    }
}
