//! What `-i` may name: a file, a folder, or a list of hosts.

use std::path::{Path, PathBuf};

use bringup_model::Fault;
use bringup_model::yaml::{self, Dialect, Node};

use super::pattern::expand_ranges;
use super::{HostKind, Inventory};
use crate::coverage::{Gap, GapKind};
use crate::files::{Files, children, folder_of};
use crate::syntax::Reader;
use crate::variables::Layer;

const IGNORED_ENDINGS: [&str; 10] = ["bak", "cfg", "md", "orig", "pyc", "pyo", "retry", "rst", "swp", "txt"];

impl Inventory {
    pub(crate) fn load(files: &mut Files, sources: &[PathBuf]) -> Result<Self, Fault> {
        let mut inventory = Self { is_open: sources.is_empty(), ..Self::default() };
        for source in sources {
            let (path, text) = (files.absolute(source), source.to_string_lossy());
            if text.contains(',') && !path.exists() {
                for name in text.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                    inventory.add_host(name, HostKind::Listed);
                }
            } else {
                inventory.folders.push(if path.is_dir() { path.clone() } else { folder_of(&path).to_owned() });
                inventory.read(files, &path)?;
            }
        }
        Ok(inventory)
    }

    fn read(&mut self, files: &mut Files, path: &Path) -> Result<(), Fault> {
        if path.is_dir() {
            let is_ignored = |path: &PathBuf| {
                ["group_vars", "host_vars", "vars_plugins"].iter().any(|name| path.ends_with(name))
                    || IGNORED_ENDINGS.iter().any(|ending| path.extension().is_some_and(|it| it == *ending))
                    || (path.is_symlink() && path.is_dir())
            };
            return children(path)
                .into_iter()
                .filter(|path| !is_ignored(path))
                .try_for_each(|path| self.read(files, &path));
        }
        let source = files.source(path)?;
        if files.is_vault(&source) {
            self.is_open = true;
            return Ok(());
        }
        let document = yaml::parse_one(&source, Dialect::Ansible);
        let is_yaml = match path.extension() {
            Some(ending) => ending == "yml" || ending == "yaml" || ending == "json",
            None => matches!(&document, Ok(Some(document)) if !document.root.entries().is_empty()),
        };
        let root = if is_yaml { document?.map(|document| document.root) } else { None };
        if source.text.starts_with("#!") || root.as_ref().is_some_and(|root| root.get("plugin").is_some()) {
            self.is_open = true;
            files.gaps.push(Gap { kind: GapKind::DynamicInventory, span: source.span(0..0) });
            return Ok(());
        }
        let mut reader = files.reader(&source);
        if !is_yaml {
            return self.read_ini(&mut reader);
        }
        root.iter().flat_map(Node::entries).try_for_each(|it| self.read_group(&mut reader, &it.key, &it.value))
    }

    fn read_group(&mut self, reader: &mut Reader<'_>, name: &str, node: &Node) -> Result<(), Fault> {
        self.groups.entry(name.into()).or_default().vars.extend(&reader.vars(node.get("vars"), Layer::GroupVar));
        let hosts = node.get("hosts");
        if let Some(only) = hosts.and_then(Node::as_str) {
            let host = self.add_host(only, HostKind::Listed);
            self.join(host, name);
        }
        for entry in hosts.into_iter().flat_map(Node::entries) {
            let vars = reader.vars(Some(&entry.value), Layer::HostVar);
            for host in expand_ranges(&entry.key, &reader.source.span(entry.key_range.clone()))? {
                let host = self.add_host(&host, HostKind::Listed);
                self.join(host, name);
                self.hosts[host].vars.extend(&vars);
            }
        }
        for child in node.get("children").into_iter().flat_map(Node::entries) {
            self.nest(name, &child.key);
            self.read_group(reader, &child.key, &child.value)?;
        }
        Ok(())
    }
}
