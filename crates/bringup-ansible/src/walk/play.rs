//! Playbooks and plays.

use std::path::Path;
use std::rc::Rc;

use bringup_model::{Fault, Severity};

use super::{MAX_INCLUDE_DEPTH, PlayState};
use crate::coverage::GapKind;
use crate::eval::{Eval, Folder};
use crate::files::folder_of;
use crate::inventory::HostKind;
use crate::logic::Cond;
use crate::roles::Variant;
use crate::rules::invalid_playbook::INVALID_PLAYBOOK;
use crate::syntax::{Inherited, Play, PlaybookEntry};
use crate::value::Value;
use crate::variables::{Layer, PlayScope, Scope, Vars};
use crate::world::{Lane, World};

impl World {
    pub(crate) fn walk(&mut self, path: &Path) -> Result<(), Fault> {
        let path = self.files.absolute(path);
        if self.is_role_alone {
            return self.role_alone(&path);
        }
        if self.files.playbook(&path).is_none() {
            self.files.faults.pop().map_or(Ok(()), Err)?;
        }
        self.playbook(&path, &[]);
        Ok(())
    }

    /// A lane for what Ansible evaluates before it has hosts.
    fn hostless_lane(&mut self, play: PlayScope) -> Lane {
        let host = self.inventory.host("localhost").unwrap_or_default();
        Lane {
            host,
            guard: Cond::ALWAYS,
            scope: Rc::new(Scope { play: Rc::new(play), ..Scope::default() }),
            is_dormant: false,
        }
    }

    fn role_alone(&mut self, folder: &Path) -> Result<(), Fault> {
        let lane = self.hostless_lane(PlayScope { folder: folder_of(folder).to_owned(), ..PlayScope::default() });
        let role =
            self.roles.get(&mut self.files, &folder.to_string_lossy(), &lane.scope.play, None, Variant::default());
        let role =
            role.ok_or_else(|| INVALID_PLAYBOOK.error(format!("`{}` is not a role", self.files.name(folder))))?;
        lane.scope.play.public_roles.borrow_mut().push(Rc::clone(&role));
        self.play.lanes = vec![lane.clone()];
        self.run_role(&role, &super::role::Call::default(), std::slice::from_ref(&lane));
        self.end_play();
        self.report_faults(None);
        Ok(())
    }

    /// `imports` are the `import_playbook` entries that led here.
    fn playbook(&mut self, path: &Path, imports: &[&Inherited]) {
        let entries = self.files.playbook(path).unwrap_or_default();
        self.report_faults(None);
        for entry in entries.iter() {
            let (written, span, inherited) = match entry {
                PlaybookEntry::Play(play) => {
                    self.run_play(play, folder_of(path), imports);
                    continue;
                }
                PlaybookEntry::Import { path, span, outdated, inherited } => {
                    if let Some(key) = outdated {
                        let finding =
                            INVALID_PLAYBOOK.error("ansible-core 2.16 and later refuse `include` in a playbook");
                        self.findings.add(
                            self.steps,
                            "include",
                            finding.label(key.clone(), "").help("write `import_playbook`"),
                        );
                    }
                    (path, span, inherited)
                }
            };
            let is_cycle = imports.iter().any(|earlier| std::ptr::eq(*earlier, inherited));
            let imports = [imports, &[inherited]].concat();
            let lane = self.hostless_lane(PlayScope {
                folder: folder_of(path).to_owned(),
                vars: imported_vars(&Vars::default(), &imports),
                ..PlayScope::default()
            });
            let mut eval = Eval::new(self, &lane, None);
            let name = eval.without_reporting(|eval| eval.evaluate_fully(written));
            let packaged = name.as_str().and_then(|name| {
                let stem =
                    eval.world.roles.in_collection(&mut eval.world.files, name, "playbooks", folder_of(path), path)?;
                eval.world.files.with_extension(folder_of(&stem), stem.file_name()?.to_str()?)
            });
            let name = packaged.map_or(name, |path| Value::text(&path.to_string_lossy()));
            let located = eval.follow(written, &name, span, Folder::Tasks);
            match located.files.as_slice() {
                [(Cond::ALWAYS, file)] if !is_cycle && imports.len() < MAX_INCLUDE_DEPTH && !self.is_exhausted() => {
                    self.steps += 100;
                    self.playbook(file, &imports);
                }
                found => {
                    self.gap(
                        located.gap.unwrap_or(if found.len() == 1 { GapKind::Limit } else { GapKind::ComputedPath }),
                        span,
                    );
                    self.inventory.is_open = true;
                    self.extra.is_incomplete = true;
                    self.states.iter_mut().for_each(|state| state.is_opaque = true);
                }
            }
        }
    }

    fn run_play(&mut self, play: &Play, folder: &Path, imports: &[&Inherited]) {
        self.coverage.plays += 1;
        self.play = PlayState::default();
        let scope = |hosts| PlayScope {
            folder: folder.to_owned(),
            vars: imported_vars(&play.vars, imports),
            collections: play.collections.clone(),
            hosts,
            ..PlayScope::default()
        };
        let hostless = self.hostless_lane(scope(Vec::new()));
        let (hosts, is_dormant) = self.play_hosts(play, &hostless);
        if is_dormant {
            self.gap(GapKind::HostlessPlay, &play.span);
        }
        let mut scope = Scope {
            play: Rc::new(PlayScope { number: self.coverage.plays, ..scope(hosts.clone()) }),
            ..Scope::default()
        };
        scope.conditions.extend(imports.iter().flat_map(|import| import.when.iter().cloned()));
        let (scope, mut lanes) = (Rc::new(scope), Vec::<Lane>::new());
        for host in hosts.into_iter().map(|host| self.inventory.hosts[host].stand_in) {
            if lanes.iter().all(|lane| lane.host != host) {
                lanes.push(Lane { host, guard: Cond::ALWAYS, scope: Rc::clone(&scope), is_dormant });
            }
        }
        let gathers = play.gather_facts.unwrap_or(!self.config.is("gathering", &["explicit"]));
        for lane in &mut lanes {
            self.state(lane.host).has_gathered_facts |= gathers;
            *lane = self.load_vars_files(play, lane);
        }
        let lanes = self.inherit(&lanes, &play.inherited);
        self.play.lanes.clone_from(&lanes);

        let roles = self.expose_roles(play, &lanes);
        if let (Some(title), Some(lane)) = (&play.title, lanes.first()) {
            let mut eval = Eval::new(self, lane, None);
            eval.is_title = true;
            eval.evaluate_fully(title);
        }
        for (entry, role) in &roles {
            if let Some(role) = role {
                self.add_role_handlers(role, &super::role::Call::of(entry), &lanes);
            }
        }
        self.add_handlers(&play.handlers, &lanes);
        self.tasks(&play.pre_tasks, &lanes);
        self.flush_handlers(&lanes);
        for (entry, role) in &roles {
            self.run_entry(entry, role.as_ref(), &lanes);
        }
        self.tasks(&play.tasks, &lanes);
        self.flush_handlers(&lanes);
        self.tasks(&play.post_tasks, &lanes);
        self.end_play();
    }

    fn end_play(&mut self) {
        self.flush_handlers(&self.play.lanes.clone());
        self.visit_idle_handlers();
        for state in &mut self.states {
            (state.ended, state.failing) = (Cond::NEVER, Cond::NEVER);
        }
    }

    /// The hosts, and whether they only stand in because the play has none.
    fn play_hosts(&mut self, play: &Play, hostless: &Lane) -> (Vec<usize>, bool) {
        let pattern = Eval::new(self, hostless, None).without_reporting(|eval| eval.evaluate_fully(&play.hosts));
        self.state(hostless.host);
        let known = self.states.len();
        let hosts = if pattern.is_known() {
            self.inventory.select(&pattern.as_items().iter().map(Value::printed).collect::<Vec<_>>().join(","))
        } else {
            self.inventory.is_open = true;
            vec![self.inventory.add_host(&format!("({})", play.span.text()), HostKind::Supposed)]
        };
        // What earlier plays did to all hosts, they did to a group that is first named now.
        let everyone = self.inventory.host("(all)").filter(|host| *host < known);
        for (host, everyone) in hosts.iter().filter(|host| **host >= known).zip(everyone.iter().cycle()) {
            *self.state(*host) = self.states[*everyone].clone();
        }
        if hosts.is_empty() { (vec![hostless.host], true) } else { (hosts, false) }
    }

    fn load_vars_files(&mut self, play: &Play, lane: &Lane) -> Lane {
        let mut lane = lane.clone();
        for (written, span) in &play.vars_files {
            let mut eval = Eval::new(self, &lane, None);
            // Of a list, the first file that exists counts.
            let choices: Vec<_> = written
                .as_items()
                .iter()
                .map(|it| (it, eval.without_reporting(|eval| eval.evaluate_fully(it))))
                .collect();
            let chosen = choices
                .iter()
                .find(|(_, path)| !eval.locate(path, span, Folder::Vars).files.is_empty())
                .or(choices.last());
            let found =
                chosen.map(|(written, path)| eval.follow(written, path, span, Folder::Vars).files).unwrap_or_default();
            let mut vars = Vars::default();
            vars.extend(&lane.scope.play_files);
            match found.as_slice() {
                [(Cond::ALWAYS, path)] => vars.extend(&self.files.vars(path, Layer::PlayVar)),
                _ => vars.is_incomplete = true,
            }
            lane = lane.with(|scope| scope.play_files = Rc::new(vars));
        }
        self.report_faults(Some(&lane));
        lane
    }

    /// Reports the broken files that were just read, for a lane or for the whole run.
    pub(super) fn report_faults(&mut self, lane: Option<&Lane>) {
        for mut fault in std::mem::take(&mut self.files.faults) {
            if lane.is_some_and(|lane| lane.is_dormant || lane.guard != Cond::ALWAYS) {
                fault.severity = Severity::Warning;
            }
            self.findings.add(self.steps, fault.to_string(), *fault);
        }
    }
}

/// The `vars` of an `import_playbook` override the play's, and the outermost is the strongest.
fn imported_vars(own: &Vars, imports: &[&Inherited]) -> Rc<Vars> {
    let mut vars = Vars::default();
    vars.extend(own);
    for import in imports.iter().rev() {
        vars.extend(&import.vars);
    }
    Rc::new(vars)
}
