//! `--for`: another tool installs the input, and bringup says what would come of that.

use bringup_check::{Deployer, Purpose};
use bringup_export::declared::Declared;
use bringup_model::Finding;
use bringup_model::gitops::Controller;
use bringup_plan::{Options, UncheckedPlan};
use bringup_stack::{Inputs, Secrecy};
use clap::{Args, ValueEnum};

use crate::arguments::InputFlags;
use crate::failure::Failure;
use crate::output::Printer;
use crate::prepare::{Draft, Site, Sources};

#[derive(Args, Clone)]
pub(crate) struct DeployerFlags {
    /// Treats the input as this tool would install it: in the declared order, and without bringup's automatic fixes
    #[arg(long = "for", value_name = "DEPLOYER")]
    deployer: Option<For>,
    /// For Flux or Argo CD, the remote cluster to look at, by the name that it has in the repository
    #[arg(long, value_name = "CLUSTER", requires = "deployer")]
    destination: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum For {
    Kubectl,
    Helm,
    Helmfile,
    Flux,
    Argocd,
    Cvo,
}

impl DeployerFlags {
    pub(crate) fn purpose(&self) -> Purpose {
        Purpose::For(match self.deployer {
            None => return Purpose::Check,
            Some(For::Cvo) => return Purpose::Payload,
            Some(For::Kubectl) => Deployer::Kubectl,
            Some(For::Helm | For::Helmfile) => Deployer::Helm,
            Some(For::Flux) => Deployer::Flux,
            Some(For::Argocd) => Deployer::ArgoCd,
        })
    }

    /// Whether bringup can tell what would change.
    pub(crate) fn can_be_planned(&self) -> bool {
        self.deployer.is_none() || self.controller().is_some()
    }

    fn controller(&self) -> Option<Controller> {
        match self.deployer? {
            For::Flux => Some(Controller::Flux),
            For::Argocd => Some(Controller::ArgoCd),
            _ => None,
        }
    }

    /// A controller has keys that a pull request's job often lacks.
    pub(crate) fn open(&self, flags: &InputFlags, printer: &Printer) -> Result<Sources, Failure> {
        let (controller, destination) = (self.controller(), self.destination.clone());
        let secrecy = if controller.is_some() { Secrecy::IfAvailable } else { Secrecy::Required };
        Sources::open_inputs(
            flags,
            &Inputs {
                secrecy,
                controller,
                destination,
                is_for_helmfile: matches!(self.deployer, Some(For::Helmfile)),
                ..flags.inputs()
            },
            printer,
        )
    }

    /// The plan and its findings, not yet graded.
    pub(crate) async fn judge(
        &self,
        mut draft: Draft,
        site: &Site,
        options: Options,
    ) -> Result<(UncheckedPlan, Vec<Finding>), Failure> {
        let declared = match self.deployer {
            Some(For::Helmfile) => Some(Declared::for_helmfile(&mut draft.stack)),
            _ => Declared::for_controller(&draft.stack),
        };
        let (plan, mut findings) = Box::pin(draft.judge(self.purpose(), site, options)).await?;
        if let Some(declared) = declared {
            findings = declared.judge(&plan, findings);
        }
        Ok((plan, findings))
    }
}
