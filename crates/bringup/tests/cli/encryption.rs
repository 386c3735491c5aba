//! Files that the real `sops` encrypts, for a key that protects nothing else.

use bringup_tools::Tool;

use crate::harness::Project;

const RECIPIENT: &str = "age1t6td3jtam6g8m329vhde95ftfwwnrynh75pnd4f3swz7zfqaf37qv4mu0l";
const KEY: &str = "AGE-SECRET-KEY-1WAXKH3FRKY4U3UMWW8WLAJ9KG5PS57ZMGZUPESG4EW5GSPKM3YVSAMYWC4";
/// Where `sops` looks by default.
pub(crate) const KEY_FILE: &str = ".config/sops/age/keys.txt";
pub(crate) const DATA_ONLY: &str = "--encrypted-regex ^(data|stringData)$";

pub(crate) fn encrypt<'a>(project: &'a Project, name: &str, text: impl AsRef<[u8]>, flags: &str) -> &'a Project {
    project.file(KEY_FILE, KEY).file(name, text);
    project.tool(Tool::Sops, &format!("--encrypt --in-place --age {RECIPIENT} {flags} {name}")).exits(0);
    project
}
