use bringup_model::Finding;

use crate::inventory::{Installation, Stored};

bringup_model::rule! {
    /// It isn't clear which of a stack's installations the command means.
    ///
    /// ## Why it matters
    /// A stack can be installed several times on one cluster: once for each environment and default namespace. Guessing
    /// could change or delete the wrong installation, so bringup stops.
    ///
    /// ## What to do
    /// Pass the `--env` and `-n` of the installation that you mean. If its inventory records no environment yet, run
    /// `apply` once with the environment that installed it.
    pub AMBIGUOUS_INSTALLATION = "ambiguous-installation"
}

/// "`--env prod` or `--env ''`": each with the flags that tell it from the others.
pub fn choices<'a>(all: impl Iterator<Item = &'a Stored> + Clone) -> String {
    let has_environments = all.clone().any(|it| it.installation.environment.as_ref().is_some_and(|it| !it.is_empty()));
    let flags = |stored: &Stored| {
        let Installation { stack, environment, namespace } = &stored.installation;
        let environment = environment.as_deref().filter(|it| !it.is_empty()).unwrap_or("''");
        let environment = has_environments.then(|| format!(" --env {environment}"));
        let namespace = namespace.as_deref().or_else(|| stored.inventory.main_namespace());
        let namespace = namespace.map(|it| format!(" -n {it}"));
        format!("`--name {stack}{}{}`", environment.unwrap_or_default(), namespace.unwrap_or_default())
    };
    all.map(flags).collect::<Vec<_>>().join(" or ")
}

pub(crate) fn several(fitting: &[&Stored]) -> Finding {
    let message = format!("the stack is installed {} times", fitting.len());
    AMBIGUOUS_INSTALLATION.error(message).help(format!("choose one: {}", choices(fitting.iter().copied())))
}

pub(crate) fn moved(namespace: &str, siblings: &[Stored]) -> Finding {
    AMBIGUOUS_INSTALLATION
        .error(format!("the context's default namespace is `{namespace}`, and the stack was installed with another"))
        .note(format!("it is installed as {}", choices(siblings.iter())))
        .help(format!("pass that `-n` to use the existing installation, or `-n {namespace}` to create a second one"))
}

pub fn not_in_namespace(namespace: &str, stored: &Stored) -> Finding {
    AMBIGUOUS_INSTALLATION
        .error(format!("the stack {} has nothing in the namespace `{namespace}`", stored.installation))
        .help("the stack's files set every namespace, so leave `-n` out if you mean this installation")
}

pub(crate) fn unrecorded(installation: &Installation) -> Finding {
    AMBIGUOUS_INSTALLATION
        .error(format!("the inventory of the stack {installation} doesn't say which environment installed it"))
        .help(format!("if it is the one that you mean, run `bringup delete --name {} --env ''`", installation.stack))
}
