//! Finds the installation that `history` and `rollback` mean.

use std::path::Path;

use bringup_cluster::Cluster;
use bringup_model::{Stack, quoted_list};
use bringup_plan::history::History;
use bringup_plan::history::rules::no_such_revision::NO_SUCH_REVISION;
use bringup_plan::inventory::{Installation, Stored, choose_by_flags};
use bringup_plan::rules::ambiguous_installation;
use bringup_plan::{Facts, wanted_state};
use bringup_stack::Secrecy;
use bringup_stack::rules::invalid_option::INVALID_OPTION;

use crate::arguments::{ClusterFlags, InputFlags, InstallationFlags, STACK_FILE};
use crate::failure::Failure;
use crate::output::Printer;
use crate::prepare::{Site, Sources};

pub(crate) struct Recorded {
    pub(crate) cluster: Cluster,
    pub(crate) site: Site,
    pub(crate) installation: Installation,
    pub(crate) history: History,
}

impl Recorded {
    pub(crate) async fn find(
        flags: &InstallationFlags,
        cluster: &ClusterFlags,
        printer: &Printer,
    ) -> Result<Self, Failure> {
        let access = cluster.access();
        let sources = open(flags, printer)?;
        sources.iter().try_for_each(|sources| crate::provision::require_named_cluster(sources, &access))?;
        let Stack { name, environment, cluster: pin, .. } =
            sources.map(|it| it.loader.settings().clone()).unwrap_or_default();
        let Some(name) = name.or_else(|| flags.name.clone()) else {
            let finding = INVALID_OPTION.error("only a stack with a name has revisions");
            return Err(Failure::cannot_run(finding.help("pass the `--name` with which it was applied")));
        };
        let cluster = Cluster::connect(&access)?;
        cluster.verify_pin(pin.as_ref()).await?;
        let mut facts = cluster.facts().await?;
        cluster.read(wanted_state(&facts.state_namespace).into(), &mut facts).await?;
        if let Some(error) = facts.unread.values().next() {
            return Err(cluster.fault(error, "read the inventories").into());
        }
        let installed = Stored::of_stack(&name, &facts);
        // The pin of one environment must not open the way to another's installation.
        let environment =
            environment.filter(|_| pin.is_some() || installed.len() > 1).or_else(|| flags.environment.clone());
        let chosen = choose_by_flags(&installed, environment.as_deref(), flags.namespace.as_deref());
        let chosen = chosen.map_err(|fault| Failure::of_input(vec![*fault]))?;
        let chosen = chosen.ok_or_else(|| not_installed(&name, &installed, &facts))?;
        let history = cluster.history(&chosen.name).await?;
        let site = Site::Live { cluster: cluster.clone(), access };
        Ok(Self { cluster, site, installation: chosen.installation.clone(), history })
    }
}

/// With `--name` alone, the stack file at hand counts only if it has that name. It may well be what is broken.
fn open(flags: &InstallationFlags, printer: &Printer) -> Result<Option<Sources>, Failure> {
    let InstallationFlags { file, name, environment, .. } = flags.clone();
    let input = InputFlags { paths: Vec::from_iter(file), environment, ..InputFlags::default() };
    if name.is_none() || !input.paths.is_empty() {
        return Sources::open_with(&InputFlags { name, ..input }, Secrecy::Unread, printer).map(Some);
    }
    let sources = Path::new(STACK_FILE).exists().then(|| Sources::open_with(&input, Secrecy::Unread, printer).ok());
    Ok(sources.flatten().filter(|sources| sources.loader.name() == name.as_deref()))
}

fn not_installed(name: &str, installed: &[Stored], facts: &Facts) -> Failure {
    let inventories = facts.store.list(&bringup_model::kinds::CONFIG_MAP, Some(&facts.state_namespace));
    let others: Vec<_> = inventories.filter_map(|it| bringup_model::Json::name(it).strip_prefix("bringup.")).collect();
    let help = match (installed, &others[..]) {
        ([], []) => "check the context and `--state-namespace`".to_owned(),
        ([], others) => format!("it has {}", quoted_list(others)),
        _ => format!("it is installed as {}", ambiguous_installation::choices(installed.iter())),
    };
    let message = format!("`{}` has no record of the stack `{name}` with these flags", facts.state_namespace);
    Failure::of_input(vec![NO_SUCH_REVISION.error(message).help(help)])
}
