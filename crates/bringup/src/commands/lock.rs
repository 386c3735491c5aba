use std::path::PathBuf;

use bringup_model::count;
use bringup_stack::rules::stale_lock_file::STALE_LOCK_FILE;
use bringup_stack::{Inputs, Move};
use clap::Args;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::failure::Failure;
use crate::output::{Format, OutputFlag, Printer};
use crate::whole_file::{self, USUAL_MODE};

/// Pins each chart's version and digest in bringup.lock, for all environments
#[derive(Args)]
#[command(after_help = "Examples:
  bringup lock
  bringup lock --update
  bringup lock --update cert-manager --dry-run")]
pub(crate) struct Lock {
    /// The stack file [default: bringup.yaml]
    #[arg(short = 'f', long = "file", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Updates these charts, or all charts if none is named, to the newest versions that the stack allows
    #[arg(long, value_name = "CHART", num_args = 0.., value_delimiter = ',')]
    update: Option<Vec<String>>,
    /// Shows which versions would change, without writing the lock file
    #[arg(long)]
    dry_run: bool,
    /// Fails if the lock file is out of date, without writing it
    #[arg(long)]
    locked: bool,
    #[command(flatten)]
    pub(super) output: OutputFlag,
}

impl Lock {
    pub(super) fn run(self, printer: &Printer) -> Result<(), Failure> {
        let inputs = Inputs { paths: self.paths, ..Inputs::default() };
        let lock = block_in_place(|| bringup_stack::relock(&inputs, &printer.tools(), self.update.as_deref()))?;
        let (name, is_due) = (lock.path.display(), lock.is_new || !lock.moves.is_empty());
        if self.locked && is_due {
            let mut finding =
                STALE_LOCK_FILE.error(format!("`{name}` is {}", if lock.is_new { "missing" } else { "out of date" }));
            finding.notes = lock.moves.iter().map(line).collect();
            return Err(Failure::of_input(vec![finding.help("run `bringup lock`, and commit the file")]));
        }
        let writes = is_due && !self.dry_run;
        if writes {
            whole_file::write(&lock.path, lock.text.as_bytes(), USUAL_MODE)
                .map_err(|error| Failure::cannot_write(&lock.path, &error))?;
        }
        if printer.format() != Format::Text {
            let side = |side: &Option<(String, String)>| {
                side.as_ref().map(|(version, digest)| json!({"version": version, "digest": format!("sha256:{digest}")}))
            };
            let moved = lock
                .moves
                .iter()
                .map(|it| json!({"chart": it.chart, "before": side(&it.before), "after": side(&it.after)}));
            printer.document(json!({"file": name.to_string(), "written": writes, "moved": moved.collect::<Value>()}));
            return Ok(());
        }
        lock.moves.iter().for_each(|it| printer.data(&format!("{}\n", line(it))));
        printer.say(&match (is_due, writes) {
            (false, _) => format!("{name} is up to date, with {}", count(lock.charts, "chart")),
            (true, true) => format!("Wrote {name}, with {}", count(lock.charts, "chart")),
            (true, false) => format!("{name} was not written"),
        });
        Ok(())
    }
}

fn line(Move { chart, before, after }: &Move) -> String {
    match (before, after) {
        (Some((old, was)), Some((new, is))) if old == new && was != is => {
            format!("{chart}: {new} has other content, sha256:{was:.12} -> sha256:{is:.12}")
        }
        (Some((old, _)), Some((new, _))) if old == new => format!("{chart}: stays {new}"),
        (Some((old, _)), Some((new, _))) => format!("{chart}: {old} -> {new}"),
        (None, Some((new, _))) => format!("{chart}: added at {new}"),
        (_, None) => format!("{chart}: removed"),
    }
}
