//! All that the walk keeps as it goes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use bringup_model::{Fault, Span};
use rustc_hash::FxHashSet;

use crate::config::Config;
use crate::coverage::{Coverage, Gap, GapKind, TemplatedPath};
use crate::files::{Files, folder_of};
use crate::findings::WalkFindings;
use crate::inventory::Inventory;
use crate::logic::{Cond, Logic};
use crate::roles::Roles;
use crate::rules::{self, FailedPath, Operators, Unresolved};
use crate::usage::Reads;
use crate::variables::{Facts, Scope, Vars};
use crate::walk::PlayState;
use crate::{Analysis, AnalysisRequest, extra_vars};

/// Expressions and tasks evaluated, over all hosts.
const MAX_STEPS: u64 = 4_000_000;

/// One host's way through the tasks at hand.
#[derive(Clone)]
pub(crate) struct Lane {
    pub(crate) host: usize,
    /// When the host gets here.
    pub(crate) guard: Cond,
    pub(crate) scope: Rc<Scope>,
    /// The tasks don't run with these inputs. They are walked once for what they read and include, and give no findings.
    pub(crate) is_dormant: bool,
}

impl Lane {
    pub(crate) fn with(&self, change: impl FnOnce(&mut Scope)) -> Self {
        let mut lane = self.clone();
        change(Rc::make_mut(&mut lane.scope));
        lane
    }
}

#[derive(Clone)]
pub(crate) struct HostState {
    pub(crate) facts: Facts,
    pub(crate) has_gathered_facts: bool,
    /// The starts of the names that modules such as `service_facts` have added.
    pub(crate) module_facts: BTreeSet<&'static str>,
    /// Something that wasn't analysed may have defined any name.
    pub(crate) is_opaque: bool,
    /// It has loaded a file of variables that isn't there yet, as one that an earlier run writes isn't, or that can't be read.
    pub(crate) has_unread_variables: bool,
    /// How the computed names of its facts start and end.
    pub(crate) computed_names: BTreeSet<(String, String)>,
    /// When it is on its way to a `rescue`.
    pub(crate) failing: Cond,
    /// When it has left the play.
    pub(crate) ended: Cond,
    /// When it has left the role at hand.
    pub(crate) left_role: Cond,
}

impl HostState {
    /// Whether tasks that couldn't be followed may have defined a name.
    pub(crate) fn may_have(&self, name: &str) -> bool {
        self.is_opaque || self.computed_names.iter().any(|(start, end)| name.starts_with(start) && name.ends_with(end))
    }
}

pub(crate) struct World {
    pub(crate) files: Files,
    pub(crate) config: Config,
    pub(crate) roles: Roles,
    pub(crate) inventory: Inventory,
    pub(crate) has_inventory: bool,
    pub(crate) extra: Vars,
    pub(crate) logic: Logic,
    pub(crate) states: Vec<HostState>,
    pub(crate) play: PlayState,
    /// A role is checked without a playbook, so its caller may give it anything.
    pub(crate) is_role_alone: bool,
    /// Values that a check in the playbook refuses, and that a real run must therefore have replaced.
    pub(crate) refused: FxHashSet<u64>,
    pub(crate) playbook: PathBuf,
    /// The names of the roles that were asked for and aren't there.
    pub(crate) absent_roles: BTreeSet<String>,
    /// How the computed names of facts start and end, on any host and in the tasks that don't run too.
    pub(crate) computed_names: BTreeSet<(String, String)>,
    /// The last part of each path that a task writes to.
    pub(crate) written_names: BTreeSet<String>,
    pub(crate) operators: Operators,
    pub(crate) unresolved: Unresolved,
    pub(crate) failed_paths: Vec<FailedPath>,
    pub(crate) findings: WalkFindings,
    pub(crate) reads: Reads,
    pub(crate) coverage: Coverage,
    pub(crate) stats: Option<Vec<String>>,
    pub(crate) steps: u64,
    /// By file and offset, each with whether a host really gets there.
    paths: BTreeMap<(String, usize), (TemplatedPath, bool)>,
    gaps_seen: FxHashSet<(GapKind, String, usize)>,
    clock: u64,
}

impl World {
    pub(crate) fn new(request: &AnalysisRequest) -> Result<Self, Fault> {
        let mut files = Files::new();
        let path = files.absolute(&request.path);
        let config = Config::find(&mut files, folder_of(&path));
        let mut sources = request.inventories.clone();
        if sources.is_empty() {
            sources.extend(config.inventories().into_iter().filter(|path| path.exists()));
        }
        let mut inventory = Inventory::load(&mut files, &sources)?;
        inventory.choose_representatives(&mut files, folder_of(&path));
        Ok(Self {
            extra: extra_vars::load(&mut files, request)?,
            roles: Roles::new(&config),
            is_role_alone: path.is_dir(),
            has_inventory: !sources.is_empty(),
            files,
            config,
            inventory,
            logic: Logic::default(),
            states: Vec::new(),
            play: PlayState::default(),
            refused: FxHashSet::default(),
            playbook: path,
            absent_roles: BTreeSet::new(),
            computed_names: BTreeSet::new(),
            written_names: BTreeSet::new(),
            operators: Operators::default(),
            unresolved: Unresolved::default(),
            failed_paths: Vec::new(),
            findings: WalkFindings::default(),
            reads: Reads::default(),
            coverage: Coverage::default(),
            stats: Some(Vec::new()),
            steps: 0,
            paths: BTreeMap::new(),
            gaps_seen: FxHashSet::default(),
            clock: 0,
        })
    }

    pub(crate) fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS
    }

    pub(crate) fn state(&mut self, host: usize) -> &mut HostState {
        while self.states.len() < self.inventory.hosts.len() {
            self.states.push(HostState {
                facts: Facts::default(),
                has_gathered_facts: self.config.caches_facts() || self.is_role_alone,
                module_facts: BTreeSet::new(),
                is_opaque: self.extra.is_incomplete,
                has_unread_variables: self.extra.is_incomplete,
                computed_names: BTreeSet::new(),
                failing: Cond::NEVER,
                ended: Cond::NEVER,
                left_role: Cond::NEVER,
            });
        }
        &mut self.states[self.inventory.hosts[host].stand_in]
    }

    pub(crate) fn gap(&mut self, kind: GapKind, span: &Span) {
        if self.gaps_seen.insert((kind, span.source.name.clone(), span.range.start)) {
            self.coverage.gaps.push(Gap { kind, span: span.clone() });
        }
    }

    /// Notes something unread that could have defined variables for a host.
    pub(crate) fn note_unread_source(&mut self, lane: &Lane, kind: Option<GapKind>, span: &Span) {
        if !lane.is_dormant {
            self.state(lane.host).is_opaque = true;
            kind.into_iter().for_each(|kind| self.gap(kind, span));
        }
    }

    pub(crate) fn note_templated_path(&mut self, lane: &Lane, span: &Span, gap: Option<GapKind>) {
        let fresh = (TemplatedPath { span: span.clone(), gap }, !lane.is_dormant);
        let known = self.paths.entry((span.source.name.clone(), span.range.start)).or_insert_with(|| fresh.clone());
        if !lane.is_dormant && (!known.1 || gap.is_some()) {
            *known = fresh;
        }
    }

    pub(crate) fn into_analysis(mut self) -> Analysis {
        rules::report_unresolved(&mut self);
        for gap in std::mem::take(&mut self.files.gaps) {
            self.gap(gap.kind, &gap.span);
        }
        self.coverage.templates = self.files.templates.len();
        self.coverage.templated_paths = self.paths.into_values().map(|(path, _)| path).collect();
        let mut findings = self.findings.into_findings();
        findings.push(rules::summary(&self.coverage));
        let variables = self.reads.into_usage(&self.files.definitions, &self.inventory);
        Analysis { findings, coverage: self.coverage, variables, stats: self.stats }
    }
}
