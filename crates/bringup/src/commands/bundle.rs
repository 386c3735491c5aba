use std::path::{Component, Path, PathBuf};

use bringup_check::{Purpose, grade};
use bringup_export::BundleFormat;
use bringup_model::count;
use bringup_model::gitops::Controller;
use bringup_stack::rules::invalid_option::INVALID_OPTION;
use clap::{Args, ValueEnum};
use serde_json::json;

use crate::arguments::{InputFlags, PlanFlags};
use crate::failure::{Failure, fails};
use crate::output::{Format, OutputFlag, Printer};
use crate::prepare::{Site, Sources};

/// Exports the stack for Helm, helmfile, Flux or Argo CD, with its install order and bringup's automatic fixes
#[derive(Args)]
#[command(after_help = "Examples:
  bringup bundle --to helmfile --target gke --out deploy
  bringup bundle --to flux --env prod --out clusters/prod/gpu
  bringup bundle --to argocd --repo https://git.example.com/fleet.git --out gpu")]
pub(crate) struct Bundle {
    /// The deployment tool to export for
    #[arg(long, value_name = "DEPLOYER")]
    to: Deployer,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The platform of the fresh cluster that the bundle is for: generic, gke, eks, aks, openshift or k3s
    #[arg(long, value_name = "PLATFORM")]
    target: Option<String>,
    /// The Kubernetes version of the cluster that the bundle is for
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// For Flux and Argo CD, the bundle's folder in its Git repository [default: the same as --out]
    #[arg(long, value_name = "PATH")]
    path: Option<PathBuf>,
    /// The namespace for Flux's or Argo CD's own objects [default: flux-system, or argocd]
    #[arg(long, value_name = "NAMESPACE")]
    controller_namespace: Option<String>,
    /// For Flux, the name of the GitRepository that contains the bundle
    #[arg(long, value_name = "NAME", default_value = "flux-system")]
    source: String,
    /// For Argo CD, the Git repository that has the bundle
    #[arg(long, value_name = "URL", required_if_eq("to", "argocd"))]
    repo: Option<String>,
    /// For Argo CD, the branch, tag or commit
    #[arg(long, value_name = "REVISION", default_value = "HEAD")]
    revision: String,
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    planning: PlanFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Deployer {
    Helm,
    Helmfile,
    Flux,
    Argocd,
}

impl Bundle {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let deployer = self.deployer()?;
        let mut sources = Sources::open(&self.input, printer)?;
        let site = Site::fresh(self.target, self.kube_version)?;
        let plan = sources.draft(&site).await?.check(&site, self.planning.options()).await?;
        if plan.has_errors() {
            return Err(Failure::of_input(plan.findings.clone()));
        }
        let bundle = bringup_export::bundle(&plan, &deployer).map_err(Failure::of_input)?;
        let findings = [plan.findings.clone(), grade(&plan, bundle.findings, Purpose::Apply)].concat();
        if fails(&findings, self.planning.threshold()) {
            return Err(Failure::of_input(findings));
        }
        crate::bundle_folder::write(&self.out, &bundle.files)?;
        if printer.format() == Format::Text {
            findings.iter().for_each(|finding| printer.aside(finding));
            let (parts, readme) = (count(bundle.parts, "part"), self.out.join("README.md"));
            printer.say(&format!(
                "Wrote {parts} for {}. {} says how to install them",
                deployer.name(),
                readme.display()
            ));
        } else {
            printer.findings_with(&findings, [("files", json!(bundle.files.keys().collect::<Vec<_>>()))]);
        }
        Ok(())
    }

    fn deployer(&self) -> Result<BundleFormat, Failure> {
        let path = || in_repository(self.path.as_ref().unwrap_or(&self.out));
        let namespace =
            |it: Controller| self.controller_namespace.as_deref().unwrap_or(it.usual_namespace()).to_owned();
        Ok(match self.to {
            Deployer::Helm => BundleFormat::Helm,
            Deployer::Helmfile => BundleFormat::Helmfile,
            Deployer::Flux => BundleFormat::Flux {
                namespace: namespace(Controller::Flux),
                source: self.source.clone(),
                path: path()?,
            },
            Deployer::Argocd => BundleFormat::ArgoCd {
                namespace: namespace(Controller::ArgoCd),
                repository: self.repo.clone().unwrap_or_default(),
                revision: self.revision.clone(),
                path: path()?,
            },
        })
    }
}

/// Written `./a/b`.
fn in_repository(path: &Path) -> Result<String, Failure> {
    path.components().try_fold(".".to_owned(), |text, part| match part {
        Component::CurDir => Ok(text),
        Component::Normal(name) => Ok(format!("{text}/{}", name.display())),
        _ => {
            let finding = INVALID_OPTION
                .error(format!("`{}` is not a path relative to the root of a repository", path.display()));
            Err(Failure::cannot_run(finding.help("use `--path` to give the bundle's location in its Git repository")))
        }
    })
}
