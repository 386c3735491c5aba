//! Leaves templates, layers and environments to the real `helmfile`.

use std::path::Path;
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect, Node};
use bringup_model::{Fault, Source};
use bringup_tools::{Tool, Tools};

use crate::import::entry::relative_path;
use crate::import::{folder_of, has_top_key};
use crate::rules::{invalid_import::INVALID_IMPORT, render_failed::RENDER_FAILED};
use crate::{LoadError, process};

const SECRETS: &str = "secrets:";
const HEADER: &str = "#  Source: ";
/// The keys of a release that only helmfile can work out.
const COMPUTED: &str =
    "inherit condition valuesTemplate setTemplate installedTemplate waitTemplate verifyTemplate valuesPathPrefix";

/// The file's one document, unless it takes helmfile to tell what it means.
pub(super) fn plain_root(source: &Arc<Source>) -> Result<Option<Node>, Fault> {
    if has_extension_gotmpl(&source.name) {
        return Ok(None);
    }
    crate::sops::refuse_file(source)?;
    let documents = yaml::documents(source, Dialect::Kubernetes).collect::<Result<Vec<_>, _>>();
    let mut documents = documents.map_err(|fault| {
        let is_on_template = fault.labels.first().is_some_and(|it| source.text[it.span.first_line()].contains("{{"));
        if is_on_template {
            fault.help("helmfile renders only files whose names end in `.gotmpl`").into()
        } else {
            fault
        }
    })?;
    let last = documents.pop().ok_or_else(|| INVALID_IMPORT.error(format!("`{}` is empty", source.name)))?;
    let all = |key| last.root.get(key).map_or(&[][..], Node::items);
    let is_plain = documents.is_empty()
        && !has_lock(source, &last.root)
        && ["bases", "defaultInherit"].iter().all(|key| last.root.get(key).is_none())
        && all("helmfiles").iter().all(is_plain_inclusion)
        && all("releases").iter().all(|release| is_plain_release(release, folder_of(source)));
    Ok(is_plain.then_some(last.root))
}

/// helmfile holds each release's range against the versions that `helmfile deps` has locked.
fn has_lock(source: &Source, root: &Node) -> bool {
    let stem = source.name.trim_end_matches(".yaml").trim_end_matches(".yml");
    match root.get("lockFilePath").and_then(Node::as_str).filter(|path| !path.is_empty()) {
        Some(path) => folder_of(source).join(path).exists(),
        None => Path::new(&format!("{stem}.lock")).exists(),
    }
}

fn is_plain_inclusion(nested: &Node) -> bool {
    nested.entries().iter().all(|entry| entry.key == "path")
        && nested.get("path").unwrap_or(nested).as_str().is_none_or(|path| !path.contains(['?', '[', ':']))
}

fn is_plain_release(release: &Node, folder: &Path) -> bool {
    let is_plain_file = |path: &str| {
        let has_secrets = || std::fs::read_to_string(folder.join(path)).is_ok_and(|text| text.contains("ref+"));
        !has_extension_gotmpl(path) && !path.contains(['{', '*', ':']) && !has_secrets()
    };
    release.entries().iter().all(|entry| match entry.key.as_str() {
        "values" => entry.value.items().iter().filter_map(Node::as_str).all(is_plain_file),
        "name" | "namespace" | "chart" | "version" | "needs" | "kubeContext" => {
            !entry.value.to_value().to_string().contains("{{")
        }
        key => !COMPUTED.split(' ').any(|computed| computed == key),
    })
}

fn has_extension_gotmpl(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|extension| extension == "gotmpl")
}

/// The file and those that it includes, in the order in which helmfile would install them.
pub(super) fn run(
    source: &Arc<Source>,
    environment: Option<&str>,
    tools: &Tools,
) -> Result<Vec<Arc<Source>>, LoadError> {
    let Ok(path) = Path::new(&source.name).canonicalize() else {
        let finding = INVALID_IMPORT.error("only helmfile can read this input, and it is not a file");
        return Err(finding.help("name the file, or pipe in the output of `helmfile build --embed-values`").into());
    };
    let mut command = process::capped(&tools.locate(Tool::Helmfile)?);
    command.arg("--file").arg(path).arg("--helm-binary").arg(tools.locate(Tool::Helm)?);
    if source.text.contains("Patches") {
        command.arg("--kustomize-binary").arg(tools.locate(Tool::Kustomize)?);
    }
    command.args(environment.map(|name| format!("--environment={name}")));
    let output = process::run(command.args(["--quiet", "--no-color", "build", "--embed-values"]), "")?;
    if !output.status.success() {
        let complaint = process::error_output(&output);
        if complaint.contains("secrets")
            && let Some(at) = source.text.find(SECRETS)
        {
            return Err(crate::rules::encrypted_input::list(source.span(at..at + SECRETS.len()))
                .note(complaint)
                .into());
        }
        let message = format!("helmfile could not build `{}`: {complaint}", source.name);
        return Err(RENDER_FAILED.error(message).into());
    }
    Ok(states_in_output(&*Source::decode(&source.name, &output.stdout)?))
}

/// Each is named after the file that it comes from, since its paths are relative to that.
pub(super) fn states_in_output(output: &Source) -> Vec<Arc<Source>> {
    if !has_top_key(output, "filepath") {
        return Vec::new();
    }
    let text = format!("\n{}", output.text);
    let state = |part: &str| {
        let (path, text) = part.split_once('\n')?;
        let name = format!("{} (built)", relative_path(Path::new(""), Path::new(path)).display());
        Some(Source::new(name, format!("{}\n", text.trim_start())))
    };
    text.split(&format!("\n---\n{HEADER}")).skip(1).filter_map(state).collect()
}
