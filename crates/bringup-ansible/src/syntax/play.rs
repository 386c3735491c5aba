//! A playbook's entries, and the entries of `roles:` and `dependencies:`.

use std::rc::Rc;

use bringup_model::yaml::{Content, Node};
use bringup_model::{Fault, Span};

use super::task::is_keyword;
use super::{Inherited, Reader, Tasks};
use crate::rules::invalid_playbook::INVALID_PLAYBOOK;
use crate::value::{Shape, Value, digest};
use crate::variables::{Definition, Layer, Vars};

pub(crate) enum PlaybookEntry {
    Play(Box<Play>),
    /// `outdated` is its key, if that is `include`.
    Import {
        path: Value,
        span: Span,
        outdated: Option<Span>,
        inherited: Inherited,
    },
}

pub(crate) struct Play {
    pub(crate) span: Span,
    pub(crate) title: Option<Value>,
    pub(crate) hosts: Value,
    pub(crate) gather_facts: Option<bool>,
    pub(crate) vars: Rc<Vars>,
    pub(crate) vars_files: Vec<(Value, Span)>,
    pub(crate) inherited: Inherited,
    pub(crate) collections: Vec<String>,
    pub(crate) pre_tasks: Tasks,
    pub(crate) roles: Vec<RoleEntry>,
    pub(crate) tasks: Tasks,
    pub(crate) post_tasks: Tasks,
    pub(crate) handlers: Tasks,
}

pub(crate) struct RoleEntry {
    pub(crate) name: Value,
    pub(crate) span: Span,
    pub(crate) vars: Rc<Vars>,
    pub(crate) parameters: Rc<Vars>,
    pub(crate) inherited: Inherited,
    /// A role runs once in a play for each different set of options.
    pub(crate) options: u64,
}

impl Reader<'_> {
    pub(crate) fn playbook(&mut self, root: &Node) -> Result<Vec<PlaybookEntry>, Fault> {
        if !matches!(root.content, Content::List(_)) {
            let start = self.source.span(root.range.start..root.range.start);
            return Err(INVALID_PLAYBOOK.error("a playbook must be a list of plays").label(start, "").into());
        }
        root.items().iter().map(|node| self.playbook_entry(node)).collect()
    }

    fn playbook_entry(&mut self, node: &Node) -> Result<PlaybookEntry, Fault> {
        let is_include = |key: &str| key.rsplit('.').next() == Some("include");
        if let Some(import) =
            node.entries().iter().find(|it| it.key.ends_with("import_playbook") || is_include(&it.key))
        {
            let (path, span) = (self.value(&import.value), self.span(&import.value));
            let outdated = is_include(&import.key).then(|| self.source.span(import.key_range.clone()));
            return Ok(PlaybookEntry::Import { path, span, outdated, inherited: self.inherited(node, Layer::PlayVar) });
        }
        let Some(hosts) = node.get("hosts").filter(|hosts| !hosts.is_null()) else {
            let start = self.source.span(node.range.start..node.range.start);
            let finding = INVALID_PLAYBOOK.error("this play has no `hosts`").label(start, "");
            return Err(finding.help("if this is a file of tasks, check the playbook or role that includes it").into());
        };
        let mut inherited = self.inherited(node, Layer::PlayVar);
        let mut vars = Vars::default();
        vars.extend(&inherited.vars);
        inherited.vars = Rc::default();
        let prompts = node.get("vars_prompt").into_iter().flat_map(|all| all.items().iter().chain([all]));
        for name in prompts.filter_map(|it| it.get("name")) {
            let text = name.as_str().unwrap_or_default();
            let answer = Value::unknown(("prompt", text), Shape::Any);
            vars.insert(self.define(Definition::new(text, Layer::PlayVar, answer, self.span(name), None)));
        }
        let files = node.get("vars_files").filter(|files| !files.is_null()).into_iter();
        let files = files.flat_map(|it| if it.as_str().is_some() { std::slice::from_ref(it) } else { it.items() });
        Ok(PlaybookEntry::Play(Box::new(Play {
            span: self.span(hosts),
            title: self.field(node, "name"),
            hosts: self.value(hosts),
            gather_facts: self.field(node, "gather_facts").map(|value| value.as_flag() != Some(false)),
            vars: Rc::new(vars),
            vars_files: files.map(|file| (self.value(file), self.span(file))).collect(),
            inherited,
            collections: self.list(node, "collections").iter().filter_map(|it| it.as_str().map(Into::into)).collect(),
            pre_tasks: self.tasks(node.get("pre_tasks")),
            roles: self.role_entries(node.get("roles")),
            tasks: self.tasks(node.get("tasks")),
            post_tasks: self.tasks(node.get("post_tasks")),
            handlers: self.tasks(node.get("handlers")),
        })))
    }

    pub(crate) fn role_entries(&mut self, node: Option<&Node>) -> Vec<RoleEntry> {
        node.map(Node::items).unwrap_or_default().iter().map(|node| self.role_entry(node)).collect()
    }

    fn role_entry(&mut self, node: &Node) -> RoleEntry {
        let name = node.get("role").or(node.get("name")).unwrap_or(node);
        let options = || node.entries().iter().filter(|entry| entry.key != "role" && entry.key != "name");
        let mut parameters = Vars::default();
        for entry in options().filter(|entry| !is_keyword(&entry.key)) {
            parameters.insert(self.entry(entry, Layer::Parameter));
        }
        let mut inherited = self.inherited(node, Layer::TaskVar);
        RoleEntry {
            name: self.value(name),
            span: self.span(name),
            vars: std::mem::take(&mut inherited.vars),
            parameters: Rc::new(parameters),
            inherited,
            options: digest(options().map(|it| (&it.key, it.value.to_value().to_string())).collect::<Vec<_>>()),
        }
    }
}
