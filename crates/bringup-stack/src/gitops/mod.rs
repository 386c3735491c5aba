//! Follows a repository's Kustomizations, HelmReleases and Applications to all that they install.
//!
//! What one of them installs may be more of them, or the variables of another. So they are read in rounds, and each again
//! when something that it has read has changed.

mod argocd;
mod flux;
mod outcome;
mod reading;
mod repository;
mod starter;
mod treatment;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::gitops::{Controller, HELM_RELEASE};
use bringup_model::{Json, Object, ObjectKey};

pub(crate) use self::outcome::conclude;
use self::reading::{Context, Reading, not_followed};
use self::repository::Repository;
pub(crate) use self::starter::to_stack;
pub(crate) use self::treatment::Treatment;
use self::world::{Consulted, World};
use crate::assemble::{self, Part};
use crate::files::Place;
use crate::scheduling::Scheduling;
use crate::services::Services;
use crate::sources::SourceSpec;
use crate::sources::detect::tidy_name;
use crate::stack_file::Spec;
use crate::{Inputs, RenderContext};

/// Each level of nesting takes one, and so does each variable that comes late.
const MAX_ROUNDS: usize = 20;
const MAX_DEPLOYMENTS: usize = 5000;
/// It leaves room for a number.
const LONGEST_STEM: usize = 56;

/// Where following starts, and for whom.
pub(crate) struct Entrance {
    pub(crate) controller: Controller,
    destination: Option<String>,
    first_path: Place,
}

impl Entrance {
    pub(crate) fn of(inputs: &Inputs) -> Option<Self> {
        let first_path = Place { path: inputs.paths.first().cloned().unwrap_or_default(), span: None };
        Some(Self { controller: inputs.controller?, destination: inputs.destination.clone(), first_path })
    }
}

/// A deployment that has been read.
struct Followed {
    object: Object,
    generator: Option<ObjectKey>,
    reading: Reading,
    consulted: Consulted,
    components: Vec<String>,
}

pub(crate) struct Follower<'a> {
    entrance: &'a Entrance,
    target: &'a RenderContext,
    services: &'a Services,
    repository: Repository,
    /// The components that the user has named.
    given: BTreeSet<String>,
    followed: BTreeMap<ObjectKey, Followed>,
}

impl<'a> Follower<'a> {
    /// Adds a part for each source of each deployment.
    pub(crate) fn follow(
        entrance: &'a Entrance,
        parts: &mut Vec<Part>,
        target: &'a RenderContext,
        scheduling: &Scheduling,
        services: &'a Services,
    ) -> Self {
        let repository = Repository::around(&entrance.first_path, &services.tools);
        let given = parts.iter().map(|part| part.spec.header.name.clone()).collect();
        let mut follower = Self { entrance, target, services, repository, given, followed: BTreeMap::new() };
        for round in 1.. {
            let is_last = round > MAX_ROUNDS || follower.followed.len() > MAX_DEPLOYMENTS;
            let is_changed = follower.advance(parts, is_last);
            assemble::make(parts, target, scheduling, services);
            if !is_changed || is_last {
                break;
            }
        }
        follower
    }

    /// Reads what is new or outdated, and says whether there was any.
    fn advance(&mut self, parts: &mut Vec<Part>, is_last: bool) -> bool {
        let world = World::of(parts, &self.given, self.entrance.controller, &self.target.live);
        let current = self.deployments(&world);
        let gone: Vec<_> = self.followed.extract_if(.., |key, _| !current.contains_key(key)).map(|it| it.1).collect();
        let mut stale = Vec::new();
        for (key, (object, generator)) in current {
            match self
                .followed
                .get_mut(&key)
                .filter(|it| it.object.body == object.body && world.still_has(&it.consulted))
            {
                Some(known) => known.object = object,
                None => stale.push((object, generator)),
            }
        }
        // A chart takes long to render, and the others may yet bring its source or its values.
        if !is_last && stale.iter().any(|(object, _)| !object.is(&HELM_RELEASE)) {
            stale.retain(|(object, _)| !object.is(&HELM_RELEASE));
        }
        let is_changed = !gone.is_empty() || !stale.is_empty();
        let outdated = stale.iter().filter_map(|(object, _)| self.followed.remove(&object.key));
        let dropped = gone.into_iter().chain(outdated).flat_map(|it| it.components);
        let dropped: BTreeSet<_> = dropped.filter(|name| !self.given.contains(name)).collect();
        let mut specs = Vec::new();
        for (object, generator) in stale {
            let counterpart = self.counterpart(&object, parts);
            let mut reading = match counterpart {
                Some(_) => Reading::default(),
                None if is_last => Reading::failed(not_followed(
                    &object,
                    "",
                    "there are too many deployments, or they are nested too deeply",
                )),
                None => self.read(&object, &world),
            };
            let mut components = Vec::from_iter(counterpart);
            for mut spec in reading.sources.drain(..) {
                spec.header.name = self.free_name(&object, &components);
                components.push(spec.header.name.clone());
                specs.push(spec);
            }
            let consulted = world.take_consulted();
            self.followed.insert(object.key.clone(), Followed { object, generator, reading, consulted, components });
        }
        parts.retain(|part| !dropped.contains(&part.spec.header.name));
        parts.extend(specs.into_iter().map(|spec: Spec| Part::new(spec, self.target, self.services)));
        is_changed
    }

    /// Each with the ApplicationSet that makes it.
    fn deployments(&self, world: &World) -> BTreeMap<ObjectKey, (Object, Option<ObjectKey>)> {
        let is_deployment = |object: &&Object| match self.entrance.controller {
            Controller::Flux => flux::deploys(object),
            Controller::ArgoCd => argocd::deploys(object),
        };
        let written = world.objects().filter(is_deployment).map(|object| (object.clone(), None));
        let generated = self.followed.iter().flat_map(|(key, set)| {
            let held = |it: &Object| Object { component: set.object.component.clone(), ..it.clone() };
            set.reading.generated.iter().map(move |it| (held(it), Some(key.clone())))
        });
        generated.chain(written).map(|found| (found.0.key.clone(), found)).collect()
    }

    fn read(&mut self, object: &Object, world: &World) -> Reading {
        let Self { entrance, target, services, repository, .. } = self;
        let destination = entrance.destination.as_deref();
        let mut context =
            Context { object, world, repository, target, services, destination, reading: Reading::default() };
        let result = match entrance.controller {
            Controller::Flux => flux::read(&mut context),
            Controller::ArgoCd => argocd::read(&mut context),
        };
        context.reading.errors.extend(result.err());
        context.reading
    }

    /// A stack file's component or a chart that was given beside the deployment, and has its name or its release's.
    fn counterpart(&self, object: &Object, parts: &[Part]) -> Option<String> {
        let release =
            object.text("spec.source.helm.releaseName").map_or_else(|| flux::release_name(object), str::to_owned);
        let fits = |spec: &&Spec| match &spec.source {
            SourceSpec::Helm(chart) => {
                object.key.kind.kind != "Kustomization"
                    && (chart.release == release || spec.header.name == object.key.name)
            }
            _ => spec.header.declared.is_some() && !object.is(&HELM_RELEASE) && spec.header.name == object.key.name,
        };
        let given = parts.iter().map(|part| &part.spec).filter(|spec| self.given.contains(&spec.header.name));
        given.filter(|spec| spec.header.name != object.component).find(fits).map(|spec| spec.header.name.clone())
    }

    fn free_name(&self, object: &Object, own: &[String]) -> String {
        let short = |text: String| tidy_name(&text.chars().take(LONGEST_STEM).collect::<String>());
        let stem = short(object.key.name.clone());
        // A HelmRelease is mostly named as the Kustomization that holds it.
        let detail = if object.is(&HELM_RELEASE) { "release" } else { object.namespace().unwrap_or_default() };
        let qualified = own.is_empty().then(|| short(format!("{stem}-{detail}")));
        let numbered = (2..usize::MAX).map(|number| format!("{stem}-{number}"));
        let is_free = |name: &String| {
            !self.given.contains(name)
                && !own.contains(name)
                && self.followed.values().all(|it| !it.components.contains(name))
        };
        [stem.clone()].into_iter().chain(qualified).chain(numbered).find(is_free).unwrap_or_default()
    }
}
