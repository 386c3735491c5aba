//! Which of a stack's installations a run means.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bringup_model::{DefaultNamespace, Deferral, Fault, GroupKind, ObjectKey, Stack, kinds};

use super::rules::ambiguous_installation;
use super::{Installation, Inventory, InventoryName, ReleaseName, Stored};
use crate::Items;

/// The options that bear on the choice.
#[derive(Clone, Copy)]
pub(crate) struct Selection<'a> {
    pub(crate) choice: &'a Choice,
    pub(crate) adopts: bool,
    /// Whether the run records the installation as it finds it.
    pub(crate) keeps_identity: bool,
}

/// Lets a release be compared like an object.
static RELEASE: GroupKind = GroupKind::known("helm.sh", "Release");

#[derive(Clone, Debug, Default)]
pub enum Choice {
    /// The stack's files and the flags that they were loaded with tell.
    #[default]
    ByFiles,
    Stored(InventoryName),
    /// The flags fit none.
    None,
}

/// What the run's own flags and files say that it is.
pub(super) fn installation_of(stack: &Stack, name: &str) -> Installation {
    let namespace = stack.default_namespace.name().map(str::to_owned);
    Installation { stack: name.to_owned(), environment: stack.environment.clone(), namespace }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Its recorded namespace is the run's.
    Exact,
    /// It has the run's objects.
    Likely,
    /// It has the run's objects under another environment's name, and `--adopt` takes it.
    Adopted,
    /// It differs from the run in the default namespace alone.
    Elsewhere,
}

pub(super) struct Invocation<'a> {
    pub(super) stack: &'a Stack,
    pub(super) items: &'a Items,
    /// Whether or not anything takes it.
    pub(super) default_namespace: &'a str,
    pub(super) adopts: bool,
}

impl Invocation<'_> {
    /// The position of the run's own among the stack's installations. `None` stands for a new one.
    pub(super) fn choose(&self, siblings: &[Stored]) -> Result<Option<usize>, Fault> {
        if let [only] = siblings
            && self.stack.name.as_ref().is_some_and(|name| only.installation == installation_of(self.stack, name))
        {
            return Ok(Some(0));
        }
        let ranked = siblings.iter().enumerate().filter_map(|(position, stored)| {
            let overlap = Overlap::of(self, &stored.inventory);
            let fit = self.fit(&stored.installation, &overlap)?;
            let is_unrecorded = stored.installation.environment.is_none();
            Some((fit.max(Fit::Likely), is_unrecorded, fit, Reverse(overlap.common), position))
        });
        match (ranked.min(), &self.stack.default_namespace) {
            (Some((Fit::Elsewhere, ..)), DefaultNamespace::OfContext(namespace)) => {
                Err(ambiguous_installation::moved(namespace, siblings).into())
            }
            (Some((Fit::Elsewhere, ..)) | None, _) => Ok(None),
            (Some((.., position)), _) => Ok(Some(position)),
        }
    }

    fn fit(&self, recorded: &Installation, overlap: &Overlap) -> Option<Fit> {
        let is_same_environment = match (&recorded.environment, &self.stack.environment) {
            (Some(recorded), chosen) => recorded == chosen.as_deref().unwrap_or_default(),
            (None, Some(chosen)) => !overlap.is_of_other_environment(chosen, &self.stack.environments),
            (None, None) => true,
        };
        let fit = match (recorded.namespace.as_deref(), self.stack.default_namespace.name()) {
            (Some(recorded), _) if recorded == self.default_namespace => Fit::Exact,
            (None, None) => Fit::Exact,
            (Some(_), Some(_)) => Fit::Elsewhere,
            (Some(_), None) => (overlap.common > 0).then_some(Fit::Likely)?,
            (None, Some(namespace)) if overlap.is_of_other_namespace(namespace) => Fit::Elsewhere,
            (None, Some(_)) => Fit::Likely,
        };
        let is_adopted = self.adopts && fit <= Fit::Likely && overlap.lost.is_empty() && overlap.common > 0;
        if is_same_environment { Some(fit) } else { is_adopted.then_some(Fit::Adopted) }
    }
}

/// How the run's objects compare with an inventory's. It is all the evidence there is where a part of an identity was
/// never recorded.
struct Overlap {
    recorded: BTreeSet<ObjectKey>,
    /// What the run would prune, and what it would add.
    lost: Vec<ObjectKey>,
    gained: Vec<ObjectKey>,
    /// Cluster-wide objects count only if there are no others, since installations side by side share them.
    common: usize,
}

impl Overlap {
    fn of(run: &Invocation, inventory: &Inventory) -> Self {
        let of_release = |it: &ReleaseName| RELEASE.named(Some(&it.namespace), &it.name);
        // Remedies add quotas and OperatorGroups later.
        let is_telling = |key: &ObjectKey| {
            ![&kinds::NAMESPACE, &kinds::RESOURCE_QUOTA].contains(&&key.kind) && key.kind.kind != "OperatorGroup"
        };
        let is_unrendered = |name: &String| {
            run.stack.components.iter().any(|it| it.name == *name && matches!(it.deferral, Some(Deferral::Outputs)))
        };
        let entries = inventory.components.iter().filter(|(name, _)| !is_unrendered(name));
        let recorded = entries.flat_map(|(_, it)| it.objects.iter().cloned().chain(it.releases.iter().map(of_release)));
        let recorded: BTreeSet<ObjectKey> = recorded.filter(is_telling).collect();
        let releases =
            run.stack.components.iter().flat_map(|it| &it.release).map(|it| of_release(&ReleaseName::of(it)));
        let objects = run.items.iter().filter(|(_, it)| it.hook().is_none()).map(|(_, it)| it.key.clone());
        let shipped: BTreeSet<ObjectKey> = objects.chain(releases).filter(is_telling).collect();
        // An object whose kind isn't served has no namespace yet.
        let is_shipped = |key: &&ObjectKey| shipped.contains(key) || shipped.contains(&key.kind.named(None, &key.name));
        let (common, lost): (Vec<_>, Vec<_>) = recorded.iter().partition(is_shipped);
        let has_namespaced = recorded.iter().any(|key| key.namespace.is_some());
        Self {
            common: common.iter().filter(|key| key.namespace.is_some() == has_namespaced).count(),
            lost: lost.into_iter().cloned().collect(),
            gained: shipped.difference(&recorded).cloned().collect(),
            recorded,
        }
    }

    /// Whether the run has an object of the inventory, but in another namespace that fits.
    fn has_moved_to(&self, fits: impl Fn(&str) -> bool) -> bool {
        let lost: BTreeSet<_> = self.lost.iter().map(|key| (&key.kind, &key.name)).collect();
        self.gained.iter().any(|key| key.namespace().is_some_and(&fits) && lost.contains(&(&key.kind, &key.name)))
    }

    fn is_of_other_namespace(&self, namespace: &str) -> bool {
        let mut namespaces = self.recorded.iter().filter_map(ObjectKey::namespace).peekable();
        let is_all_elsewhere = namespaces.peek().is_some() && namespaces.all(|it| it != namespace);
        self.has_moved_to(|it| it == namespace) || self.common == 0 && is_all_elsewhere
    }

    fn is_of_other_environment(&self, chosen: &str, declared: &[String]) -> bool {
        let is_named_after = |key: &ObjectKey, environment: &str| {
            let words = format!("-{}-{}-", key.namespace().unwrap_or_default(), key.name).replace(['.', ':'], "-");
            !environment.is_empty() && words.contains(&format!("-{environment}-"))
        };
        let names_differ = || {
            !self.recorded.iter().any(|key| is_named_after(key, chosen))
                && (self.gained.iter().any(|key| is_named_after(key, chosen))
                    || self.lost.iter().any(|key| declared.iter().any(|other| is_named_after(key, other))))
        };
        !self.lost.is_empty() && (self.common == 0 || self.has_moved_to(|_| true) || names_differ())
    }
}

impl Stored {
    /// Whether `-n` names it. Without a recorded default namespace, any that it has objects in does.
    pub fn is_in(&self, namespace: &str) -> bool {
        let mut entries = self.inventory.components.values();
        match &self.installation.namespace {
            Some(recorded) => recorded == namespace,
            None => entries.any(|entry| {
                entry.releases.iter().any(|it| it.namespace == namespace)
                    || entry.objects.iter().any(|key| key.namespace() == Some(namespace))
            }),
        }
    }
}

/// The installation that `--name`, `--env` and `-n` mean where there are no files. A flag that is left out fits all.
pub fn choose_by_flags<'a>(
    siblings: &'a [Stored],
    environment: Option<&str>,
    namespace: Option<&str>,
) -> Result<Option<&'a Stored>, Fault> {
    let in_namespace = || siblings.iter().filter(|it| namespace.is_none_or(|namespace| it.is_in(namespace)));
    let is_in_environment = |it: &&Stored| {
        environment.is_none_or(|name| it.installation.environment.as_deref().unwrap_or_default() == name)
    };
    let mut fitting: Vec<&Stored> = in_namespace().filter(is_in_environment).collect();
    if namespace.is_some() && fitting.iter().any(|it| it.installation.namespace.is_some()) {
        fitting.retain(|it| it.installation.namespace.is_some());
    }
    match (&fitting[..], in_namespace().find(|it| it.installation.environment.is_none())) {
        ([], Some(unrecorded)) => Err(ambiguous_installation::unrecorded(&unrecorded.installation).into()),
        ([], None) => Ok(None),
        ([only], _) => Ok(Some(only)),
        _ => Err(ambiguous_installation::several(&fitting).into()),
    }
}
