//! The modules that do more than read their arguments.

use crate::eval::{Eval, Folder, Read};
use crate::rules;
use crate::syntax::{Action, FREE_FORM, Task};
use crate::value::Value;
use crate::world::{Lane, World};

/// Modules that add variables, and how the names of those start.
const FACT_MODULES: [(&str, &str); 4] =
    [("service_facts", "services"), ("package_facts", "packages"), ("getent", "getent_"), ("mount_facts", "mount")];

pub(super) fn meta_action(task: &Task) -> Option<&str> {
    match &task.action {
        Action::Module { name, arguments } if &**name == "meta" => arguments.get(FREE_FORM)?.as_str(),
        _ => None,
    }
}

impl World {
    pub(super) fn module(
        &mut self,
        task: &Task,
        lane: &Lane,
        hosts: &[usize],
        name: &str,
        written: &Value,
        tested: &[Read],
    ) {
        if name == "include_vars" {
            return self.include_vars(task, lane, hosts, written, tested);
        }
        let mut eval = Eval::new(self, lane, Some(task));
        if name == "debug" && written.get("var").is_some() {
            // It prints that the name is undefined, and goes on.
            eval.is_lenient = true;
        }
        let arguments = eval.evaluate_fully(written);
        let is_kubernetes = rules::is_kubernetes_module(name);
        let source = if is_kubernetes { "template" } else { "src" };
        if is_kubernetes || name == "template" || name.ends_with("win_template") {
            let templates = arguments.get(source).map(Value::as_items).unwrap_or_default();
            for template in templates {
                let marks = Eval::delimiters(|option| template.get(option).or(arguments.get(option)));
                let path = template.get("path").unwrap_or(template);
                let located =
                    eval.follow(written.get(source).unwrap_or(&Value::Null), path, &task.span, Folder::Templates);
                eval.render_located(located, &marks, &[]);
            }
        }
        if is_kubernetes {
            arguments.get("src").into_iter().for_each(|path| eval.load(path, &task.span));
        }
        if !lane.is_dormant {
            rules::check_kubernetes_task(&mut eval, task, &arguments);
            self.effects(task, lane, hosts, name, &arguments);
        }
    }

    fn effects(&mut self, task: &Task, lane: &Lane, hosts: &[usize], name: &str, arguments: &Value) {
        let target = ["dest", "path"].into_iter().find_map(|key| arguments.get(key)).filter(|_| name != "stat");
        self.written_names
            .extend(target.and_then(|it| Some(it.printed().trim_end_matches('/').rsplit('/').next()?.to_owned())));
        match (name, meta_action(task)) {
            ("add_host", _) => self.add_host(task, lane, arguments),
            ("group_by", _) => self.group_by(lane, arguments),
            ("setup" | "gather_facts", _) => hosts.iter().for_each(|host| self.state(*host).has_gathered_facts = true),
            ("set_stats", _) => match (arguments.get("data"), &mut self.stats) {
                (Some(Value::Map(data)), Some(names)) if data.items.iter().all(|(key, _)| !key.contains("{{")) => {
                    names.extend(data.items.iter().map(|(key, _)| key.to_string()));
                }
                _ => self.stats = None,
            },
            (_, Some("refresh_inventory")) => self.inventory.is_open = true,
            (_, Some(action @ ("end_host" | "end_play" | "end_batch"))) => {
                for host in if action == "end_host" {
                    vec![lane.host]
                } else {
                    self.play.lanes.iter().map(|it| it.host).collect()
                } {
                    let ended = self.state(host).ended;
                    self.state(host).ended = self.logic.or(ended, lane.guard);
                }
            }
            (_, Some("end_role")) => {
                let ended = self.state(lane.host).left_role;
                self.state(lane.host).left_role = self.logic.or(ended, lane.guard);
            }
            _ => match FACT_MODULES.iter().find(|(module, _)| *module == name) {
                Some((_, start)) => hosts.iter().for_each(|host| self.state(*host).module_facts.extend([*start])),
                None if name.ends_with("_facts") || self.is_custom_module(name, lane) => {
                    self.note_unknown_facts(lane, hosts, None, &task.span);
                }
                None => {}
            },
        }
    }

    /// A module of the project's own may return any facts.
    fn is_custom_module(&mut self, name: &str, lane: &Lane) -> bool {
        let folders = lane.scope.roles().map(|it| &it.role.folder).chain([&lane.scope.play.folder]);
        let mut paths = folders.map(|folder| folder.join(format!("library/{name}.py")));
        paths.any(|path| self.files.is_file(&path))
    }
}
