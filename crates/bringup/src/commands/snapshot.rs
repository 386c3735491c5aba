use std::fs;
use std::path::{Path, PathBuf};

use bringup_check::Snapshot;
use bringup_check::rules::{invalid_snapshot::INVALID_SNAPSHOT, not_checked::NOT_CHECKED};
use bringup_cluster::Cluster;
use bringup_knowledge::Knowledge;
use bringup_model::{Source, count, quoted_list, read_capped};
use bringup_plan::Facts;
use clap::Args;

use crate::arguments::ClusterFlags;
use crate::failure::Failure;
use crate::output::Printer;
use crate::whole_file::{self, USUAL_MODE};

/// Saves a description of a cluster to a file for offline checks, without any secret values
#[derive(Args)]
#[command(after_help = "Examples:
  bringup snapshot prod.json
  bringup check --snapshot prod.json")]
pub(crate) struct Save {
    /// The file to write [default: standard output]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Save {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let knowledge = Knowledge::builtin();
        let facts = Cluster::connect(&self.cluster.access())?.snapshot_facts(&knowledge).await?;
        if let Some(error) = facts.unread.values().next() {
            let kinds = quoted_list(facts.unread.keys().map(|query| &query.kind.kind));
            printer.aside(
                &NOT_CHECKED
                    .warning(format!("the snapshot lacks {kinds}, which couldn't be read"))
                    .note(&error.message),
            );
        }
        let text = Snapshot::of(&facts, &knowledge).text();
        let Some(file) = self.file.filter(|file| file != "-") else {
            printer.unmasked(&text);
            return Ok(());
        };
        whole_file::write(&file, text.as_ref(), USUAL_MODE).map_err(|error| failed("write", &file, &error))?;
        printer.say(&format!("Saved the facts of {} to {}", count(facts.nodes().count(), "node"), file.display()));
        Ok(())
    }
}

pub(crate) fn read(file: &Path) -> Result<Facts, Failure> {
    let bytes = fs::File::open(file).and_then(read_capped).map_err(|error| failed("read", file, &error))?;
    Ok(Snapshot::parse(&Source::decode(file.display().to_string(), &bytes)?)?.into_facts())
}

fn failed(doing: &str, file: &Path, error: &std::io::Error) -> Failure {
    Failure::cannot_run(INVALID_SNAPSHOT.error(format!("can't {doing} `{}`: {error}", file.display())))
}
