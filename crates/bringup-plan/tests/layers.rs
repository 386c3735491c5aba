//! The planner's top-level modules don't import each other in a circle.
#![expect(clippy::unwrap_used, reason = "the helpers of tests may panic as tests do")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The code of a file or a folder, without comments and tests.
fn code(path: &Path) -> String {
    if path.is_dir() {
        let inside = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        return inside.filter(|it| !it.ends_with("tests.rs")).map(|it| code(&it)).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first names of a path, or of each path in its braces.
fn heads(path: &str) -> Vec<&str> {
    let Some(list) = path.strip_prefix('{') else { return words(path).take(1).collect() };
    let mut depth = 0;
    let is_top_comma = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    list.split(';').next().unwrap().split(is_top_comma).filter_map(|item| words(item).next()).collect()
}

fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = code(&folder.join("lib.rs"));
    let mut homes = BTreeMap::new();
    for export in root.split(';').filter_map(|it| it.trim().strip_prefix("pub use ")) {
        homes.extend(words(export).skip(1).map(|name| (name, words(export).next().unwrap())));
    }
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).filter(|it| !it.ends_with("lib.rs"));
    let of_module = |path: std::path::PathBuf| {
        let (module, text) = (path.file_stem().unwrap().to_str().unwrap().to_owned(), code(&path));
        let names = text.split("crate::").skip(1).flat_map(heads);
        let used = names.map(|name| homes.get(name).unwrap_or(&name).to_string()).filter(|it| *it != module).collect();
        (module, used)
    };
    paths.map(of_module).collect()
}

#[test]
fn no_module_imports_itself_by_way_of_others() {
    let mut left = imports();
    assert!(left["planner"].contains("order") && left["order"].contains("plan"), "the imports weren't found");
    let is_on_no_circle = |left: &BTreeMap<String, BTreeSet<String>>, module: &String| {
        left[module].iter().all(|it| !left.contains_key(it)) || left.values().all(|used| !used.contains(module))
    };
    while let Some(module) = left.keys().find(|it| is_on_no_circle(&left, it)).cloned() {
        left.remove(&module);
    }
    assert!(left.is_empty(), "these import each other: {left:#?}");
}
