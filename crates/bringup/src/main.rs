//! The command line, and all printing.

mod arguments;
mod bundle_folder;
mod commands;
mod consent;
mod declared;
mod failure;
mod install;
mod output;
mod playbooks;
mod prepare;
mod provision;
mod report;
mod rules;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Arguments;
use crate::output::Printer;

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let printer = Printer::new(arguments.command.format());
    match arguments.command.run(&printer).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            printer.failure(&failure);
            ExitCode::from(failure.exit as u8)
        }
    }
}
