//! The command line, and all printing.

mod arguments;
mod bundle_folder;
mod commands;
mod consent;
mod deployer;
mod failure;
mod install;
mod output;
mod pipeline;
mod playbooks;
mod prepare;
mod provision;
mod report;
mod rollback;
mod rules;
mod standalone;
mod survey;
mod verification;
mod whole_file;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Arguments;
use crate::failure::Exit;
use crate::output::{Format, Printer};

/// Objects are trees of small allocations, which this makes and frees faster than the system's allocator does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::try_parse();
    let printer = Printer::new(arguments.as_ref().map_or(Format::Text, |it| it.command.format()));
    let failure = match arguments {
        Ok(arguments) => arguments.command.run(&printer).await.err(),
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => {
            printer.styled_data(&help.render().ansi().to_string());
            None
        }
    };
    failure.iter().for_each(|failure| printer.failure(failure));
    bringup_tools::janitor::finish();
    let exit = match failure.map(|failure| failure.exit) {
        exit if exit != Some(Exit::Interrupted) && printer.report_lost_output() => Some(Exit::CannotRun),
        exit => exit,
    };
    exit.map_or(ExitCode::SUCCESS, |exit| ExitCode::from(exit as u8))
}
