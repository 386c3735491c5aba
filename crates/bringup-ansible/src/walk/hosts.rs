//! `add_host` and `group_by`, which change the inventory for later plays.

use crate::inventory::HostKind;
use crate::logic::Cond;
use crate::syntax::Task;
use crate::value::Value;
use crate::variables::{Definition, Layer};
use crate::world::{Lane, World};

const NAME_KEYS: [&str; 3] = ["name", "host", "hostname"];
const GROUP_KEYS: [&str; 3] = ["groups", "group", "groupname"];

impl World {
    pub(super) fn add_host(&mut self, task: &Task, lane: &Lane, arguments: &Value) {
        let find = |keys: [&str; 3]| keys.into_iter().find_map(|key| arguments.get(key)).unwrap_or(&Value::Null);
        let (name, groups) = (find(NAME_KEYS), find(GROUP_KEYS));
        self.inventory.is_open |= !name.is_known() || !groups.is_known() || lane.guard != Cond::ALWAYS;
        let host = match name.as_str() {
            Some(name) => self.inventory.host(name).unwrap_or_else(|| self.inventory.add_host(name, HostKind::Listed)),
            None => self.inventory.add_host(&format!("(added at {})", task.span), HostKind::Supposed),
        };
        for group in groups.as_items().iter().filter_map(Value::as_str).flat_map(|names| names.split(',')) {
            self.inventory.join(host, group.trim());
        }
        for (key, value) in
            arguments.entries().iter().filter(|(key, _)| !NAME_KEYS.contains(&&**key) && !GROUP_KEYS.contains(&&**key))
        {
            let definition = Definition::new(key, Layer::HostVar, value.clone(), task.span.clone(), None);
            let definition = self.files.reader(&task.span.source).define(definition);
            self.inventory.define(host, definition);
        }
        // A name that isn't known may be that of a host which is.
        if !name.is_known() && arguments.entries().len() > 2 {
            self.state(host).is_opaque = true;
        }
    }

    pub(super) fn group_by(&mut self, lane: &Lane, arguments: &Value) {
        match arguments.get("key").and_then(Value::as_str) {
            Some(key) if lane.guard == Cond::ALWAYS => self.inventory.join(lane.host, &key.replace(' ', "-")),
            // The group's variables, and what its plays set, may reach this host.
            _ => {
                self.inventory.is_open = true;
                self.state(lane.host).is_opaque = true;
            }
        }
    }
}
