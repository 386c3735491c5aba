use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bringup_stack::{Inputs, Starter};
use bringup_tools::Tools;
use clap::Args;
use tokio::task::block_in_place;

use crate::failure::{Exit, Failure};
use crate::output::{Printer, fails};
use crate::rules::CANNOT_WRITE;

/// Writes a stack file to start from
#[derive(Args)]
#[command(after_help = "Examples:
  bringup init --from helmfile.yaml")]
pub(crate) struct Init {
    /// The file to write, or `-` for standard output
    #[arg(long, value_name = "FILE", default_value = "bringup.yaml")]
    out: PathBuf,
    /// Replaces files that exist
    #[arg(long)]
    force: bool,
    /// The stack's name
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    import: ImportFlags,
}

#[derive(Args)]
#[command(next_help_heading = "From another deployer")]
struct ImportFlags {
    /// A helmfile, or an AICR bundle or recipe, to translate
    #[arg(long, value_name = "PATH", required = true)]
    from: Vec<PathBuf>,
    /// The helmfile's environment
    #[arg(long = "env", value_name = "NAME", requires = "from")]
    environment: Option<String>,
    /// The `recipes` folder that an AICR recipe's paths start from [default: the nearest one above the recipe]
    #[arg(long, value_name = "FOLDER", requires = "from")]
    recipe_data: Option<PathBuf>,
}

impl Init {
    pub(super) fn run(self, printer: &Printer) -> Result<(), Failure> {
        let starter = self.translate(printer)?;
        starter.findings.iter().for_each(|finding| printer.aside(finding));
        self.write(&starter, printer)?;
        if fails(&starter.findings, false) { Err(Failure::told(Exit::Failed)) } else { Ok(()) }
    }

    fn folder(&self) -> &Path {
        self.out.parent().unwrap_or(Path::new(""))
    }

    fn translate(&self, printer: &Printer) -> Result<Starter, Failure> {
        let inputs = Inputs {
            paths: self.import.from.clone(),
            name: self.name.clone(),
            environment: self.import.environment.clone(),
            recipe_data: self.import.recipe_data.clone(),
            ..Inputs::default()
        };
        let tools = Tools::new(Arc::new(printer.downloads()));
        Ok(block_in_place(|| bringup_stack::translate(&inputs, self.folder(), &tools))?)
    }

    /// Writes nothing if any of the files is in the way.
    fn write(&self, starter: &Starter, printer: &Printer) -> Result<(), Failure> {
        let is_printed = self.out == Path::new("-");
        let companions = starter.companions.iter().map(|(path, text)| (self.folder().join(path), text));
        let files: Vec<_> = companions.chain((!is_printed).then(|| (self.out.clone(), &starter.text))).collect();
        if let Some((path, _)) = files.iter().find(|(path, _)| !self.force && path.symlink_metadata().is_ok()) {
            let finding = CANNOT_WRITE.error(format!("`{}` exists already", path.display()));
            return Err(Failure::cannot_run(finding.help("choose another place with `--out`, or pass `--force`")));
        }
        for (path, text) in &files {
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
            written.map_err(|error| {
                Failure::cannot_run(CANNOT_WRITE.error(format!("could not write `{}`: {error}", path.display())))
            })?;
            printer.say(&format!("Wrote {}", path.display()));
        }
        if is_printed {
            printer.unmasked(&starter.text);
        }
        Ok(())
    }
}
