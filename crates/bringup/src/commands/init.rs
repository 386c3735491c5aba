use std::fs;
use std::path::{Path, PathBuf};

use bringup_knowledge::Knowledge;
use bringup_model::{Severity, count, kinds, quoted_list};
use bringup_plan::{Facts, Query};
use bringup_stack::rules::invalid_option::INVALID_OPTION;
use bringup_stack::{Catalog, Inputs, Starter, Survey, Wishes};
use clap::Args;
use tokio::task::block_in_place;

use crate::arguments::{ClusterFlags, OfflineFlags};
use crate::failure::{Failure, verdict};
use crate::output::Printer;
use crate::prepare::Site;
use crate::rules::cannot_write::CANNOT_WRITE;
use crate::whole_file::{self, USUAL_MODE};

/// Creates a stack file, either for a platform and a GPU model or from another deployment tool's files
#[derive(Args)]
#[command(after_help = "Examples:
  bringup init --target gke --gpu h100 --intent training
  bringup init --intent inference --smoke-test
  bringup init --from helmfile.yaml")]
pub(crate) struct Init {
    /// The file to write, or `-` for standard output
    #[arg(long, value_name = "FILE", default_value = "bringup.yaml")]
    out: PathBuf,
    /// Overwrites existing files
    #[arg(long)]
    force: bool,
    /// The stack's name
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    catalog: CatalogFlags,
    #[command(flatten)]
    import: ImportFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

#[derive(Args)]
#[command(next_help_heading = "From the catalog")]
#[group(conflicts_with = "from")]
struct CatalogFlags {
    /// The platform: gke, eks, aks, openshift, k3s, or generic for bare metal [default: the cluster's]
    #[arg(long, value_name = "PLATFORM")]
    target: Option<String>,
    /// The GPU model, such as h100, gb200 or l4 [default: the cluster's]
    #[arg(long, value_name = "MODEL")]
    gpu: Option<String>,
    /// The GPU nodes' operating system, such as ubuntu or cos [default: the cluster's, or the platform's usual one]
    #[arg(long)]
    os: Option<String>,
    /// What the cluster is for: training, inference or slurm
    #[arg(long, default_value = "training")]
    intent: String,
    /// Adds components, such as dra-driver
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    with: Vec<String>,
    /// Leaves components out, such as monitoring
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    without: Vec<String>,
    /// Adds a Job that runs a small computation on one GPU
    #[arg(long)]
    smoke_test: bool,
    /// Reads the nodes from a `bringup snapshot` file instead of the live cluster
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Adds your own layers to the catalog
    #[arg(long = "catalog", value_name = "FILE")]
    extensions: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "From another deployer")]
struct ImportFlags {
    /// A helmfile, an AICR bundle or recipe, or the file or folder that Flux or Argo CD starts from
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// The helmfile's environment
    #[arg(long = "env", value_name = "NAME", requires = "from")]
    environment: Option<String>,
    /// The `recipes` folder that an AICR recipe's paths start from [default: the nearest one above the recipe]
    #[arg(long, value_name = "FOLDER", requires = "from")]
    recipe_data: Option<PathBuf>,
}

impl Init {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let starter = if self.import.from.is_empty() { self.compose(printer).await? } else { self.translate(printer)? };
        starter.findings.iter().for_each(|finding| printer.aside(finding));
        self.write(&starter, printer)?;
        verdict(&starter.findings, Severity::Error)
    }

    fn folder(&self) -> &Path {
        self.out.parent().unwrap_or(Path::new(""))
    }

    async fn compose(&self, printer: &Printer) -> Result<Starter, Failure> {
        let flags = &self.catalog;
        let catalog = Catalog::open(&flags.extensions)?;
        let (mut target, mut survey) = (flags.target.clone(), Survey::default());
        if let Some(facts) = self.facts().await? {
            let knowledge = Knowledge::builtin();
            survey = catalog.survey(&facts.nodes().collect::<Vec<_>>(), &knowledge);
            let platform = facts.platform(&knowledge).map_or("generic", |(name, _)| name);
            printer.say(&describe(platform, &survey, &facts));
            target.get_or_insert_with(|| platform.to_owned());
        }
        let target = target.ok_or_else(|| {
            let finding = INVALID_OPTION.error("there is no cluster to detect the platform from");
            Failure::cannot_run(finding.help("name it with `--target`, or pass a `--snapshot`"))
        })?;
        let wishes = Wishes {
            name: self.name.clone(),
            target,
            intent: flags.intent.clone(),
            gpu: flags.gpu.clone(),
            os: flags.os.clone(),
            with: flags.with.iter().cloned().chain(flags.smoke_test.then(|| "smoke-test".to_owned())).collect(),
            without: flags.without.clone(),
        };
        Ok(catalog.compose(&wishes, &survey)?)
    }

    /// As elsewhere, `--target` means that the cluster isn't asked.
    async fn facts(&self) -> Result<Option<Facts>, Failure> {
        let snapshot = self.catalog.snapshot.clone();
        let offline =
            OfflineFlags { offline: self.catalog.target.is_some(), target: None, kube_version: None, snapshot };
        match Site::choose(&self.cluster, &offline)? {
            Site::Offline(facts) => Ok(offline.snapshot.is_some().then_some(facts)),
            Site::Live { cluster, .. } => {
                let mut facts = cluster.facts().await?;
                cluster.read(vec![Query::all(&kinds::NODE, None)], &mut facts).await?;
                Ok(Some(facts))
            }
        }
    }

    fn translate(&self, printer: &Printer) -> Result<Starter, Failure> {
        let inputs = Inputs {
            paths: self.import.from.clone(),
            name: self.name.clone(),
            environment: self.import.environment.clone(),
            recipe_data: self.import.recipe_data.clone(),
            ..Inputs::default()
        };
        let tools = printer.tools();
        Ok(block_in_place(|| bringup_stack::translate(&inputs, self.folder(), &tools))?)
    }

    /// Writes nothing if any of the files is in the way.
    fn write(&self, starter: &Starter, printer: &Printer) -> Result<(), Failure> {
        if self.out == Path::new("-") {
            starter.companions.iter().for_each(|(path, _)| printer.say(&format!("Not written: {path}")));
            printer.unmasked(&starter.text);
            return Ok(());
        }
        let companions = starter.companions.iter().map(|(path, text)| (self.folder().join(path), text));
        let files: Vec<_> = companions.chain([(self.out.clone(), &starter.text)]).collect();
        let paths = files.iter().rev().map(|(path, _)| path);
        let taken: Vec<_> =
            paths.filter(|path| !self.force && path.symlink_metadata().is_ok()).map(|it| it.display()).collect();
        if !taken.is_empty() {
            let verb = if taken.len() == 1 { "exists" } else { "exist" };
            let finding = CANNOT_WRITE.error(format!("{} {verb} already", quoted_list(taken)));
            return Err(Failure::cannot_run(
                finding.help("choose another place with `--out`, or overwrite with `--force`"),
            ));
        }
        for (path, text) in &files {
            let written = path
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| whole_file::write(path, text.as_bytes(), USUAL_MODE));
            written.map_err(|error| Failure::cannot_write(path, &error))?;
            printer.say(&format!("Wrote {}", path.display()));
        }
        for path in starter.unused.iter().map(|path| self.folder().join(path)).filter(|path| path.exists()) {
            printer.say(&format!("Left {} as it is. The new stack file doesn't use it", path.display()));
        }
        Ok(())
    }
}

fn describe(platform: &str, survey: &Survey, facts: &Facts) -> String {
    let found = format!("Found a cluster for the target {platform}");
    if !facts.store.covers(&kinds::NODE, None) {
        return format!("{found}, whose nodes can't be read. Pass `--gpu` and `--os`, and add their taints by hand.");
    }
    let models = if survey.models.is_empty() { "no known model".to_owned() } else { survey.models.join(", ") };
    let os = survey.os.as_deref().unwrap_or("an operating system that the catalog doesn't know");
    format!("{found}, with {} ({models}) on {os}.", count(survey.gpu_nodes, "GPU node"))
}
