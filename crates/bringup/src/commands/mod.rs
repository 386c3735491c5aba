//! One file for each command.

mod apply;
mod bundle;
mod check;
mod completions;
mod delete;
mod explain;
mod history;
mod init;
mod lock;
mod plan;
mod playbook_vars;
mod rehearse;
mod render;
mod rollback;
pub(crate) mod snapshot;
mod vars;
mod vendor;
mod verify;
mod why;

use clap::Subcommand;

use crate::failure::Failure;
use crate::output::{Format, Printer};

#[derive(Subcommand)]
pub(crate) enum Command {
    Init(init::Init),
    Check(check::Check),
    Plan(plan::Plan),
    Apply(apply::Apply),
    Verify(verify::Verify),
    Rehearse(rehearse::Rehearse),
    History(history::History),
    Rollback(rollback::Rollback),
    Delete(delete::Delete),
    Why(why::Why),
    Render(render::Render),
    Bundle(bundle::Bundle),
    Lock(lock::Lock),
    Vendor(vendor::Vendor),
    Vars(vars::Vars),
    Snapshot(snapshot::Save),
    Explain(explain::Explain),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn format(&self) -> Format {
        match self {
            Self::Check(command) => command.output.format(),
            Self::Plan(command) => command.output.format(),
            Self::History(command) => command.output.document(),
            Self::Rollback(command) => command.format(),
            Self::Lock(command) => command.output.document(),
            Self::Vendor(command) => command.output.document(),
            Self::Apply(command) => command.output.events(),
            Self::Rehearse(command) => command.output.events(),
            Self::Delete(command) => command.output.events(),
            Self::Verify(command) => command.output.document(),
            Self::Why(command) => command.output.document(),
            Self::Render(command) => command.output.document(),
            Self::Bundle(command) => command.output.document(),
            Self::Vars(command) => command.output.document(),
            Self::Explain(command) => command.output.document(),
            Self::Init(_) | Self::Snapshot(_) | Self::Completions(_) => Format::Text,
        }
    }

    pub(crate) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        match self {
            Self::Init(command) => command.run(printer).await,
            Self::Check(command) => command.run(printer).await,
            Self::Plan(command) => command.run(printer).await,
            Self::Apply(command) => Box::pin(command.run(printer)).await,
            Self::Rehearse(command) => Box::pin(command.run(printer)).await,
            Self::History(command) => command.run(printer).await,
            Self::Rollback(command) => Box::pin(command.run(printer)).await,
            Self::Lock(command) => command.run(printer),
            Self::Vendor(command) => Box::pin(command.run(printer)).await,
            Self::Delete(command) => Box::pin(command.run(printer)).await,
            Self::Verify(command) => command.run(printer).await,
            Self::Why(command) => command.run(printer).await,
            Self::Render(command) => command.run(printer).await,
            Self::Bundle(command) => command.run(printer).await,
            Self::Vars(command) => command.run(printer),
            Self::Snapshot(command) => command.run(printer).await,
            Self::Explain(command) => command.run(printer),
            Self::Completions(command) => {
                command.run(printer);
                Ok(())
            }
        }
    }
}
