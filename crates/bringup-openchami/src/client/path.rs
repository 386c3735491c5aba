//! The collections, under each service's own URL.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub(crate) const HARDWARE: &str = "/hsm/v2/Inventory/Hardware";
pub(crate) const COMPONENTS: &str = "/hsm/v2/State/Components";
pub(crate) const INTERFACES: &str = "/hsm/v2/Inventory/EthernetInterfaces";
pub(crate) const GROUPS: &str = "/hsm/v2/groups";
pub(crate) const CONFIGURATIONS: &str = "/bootconfigurations";
pub(crate) const BOOT_NODES: &str = "/nodes";
pub(crate) const INSTANCES: &str = "/instanceinfos";
pub(crate) const TEMPLATES: &str = "/groups";

/// One item. SMD empties a collection whose own path is deleted, so no name may come out as nothing.
pub(crate) fn of(collection: &str, name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');
    let name = if name.trim_matches('.').is_empty() { "-" } else { name };
    format!("{collection}/{}", utf8_percent_encode(name, ESCAPED))
}
