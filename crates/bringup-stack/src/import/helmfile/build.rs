//! Leaves templates, layers and environments to the real `helmfile`.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect, Node};
use bringup_model::{Fault, Json, Source};
use bringup_tools::Tool;
use serde_json::Value;

use super::plugin::SecretsPlugin;
use crate::field::Reader;
use crate::files::relative_path;
use crate::import::fields::as_yaml_1_2;
use crate::import::{folder_of, has_top_key};
use crate::rules::{invalid_import::INVALID_IMPORT, render_failed::RENDER_FAILED};
use crate::services::Services;
use crate::{LoadError, process};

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
        "values" | "secrets" => entry.value.items().iter().filter_map(Node::as_str).all(is_plain_file),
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
///
/// `--embed-values` renders the values of disabled releases too, which may well fail, and it mangles encrypted files. So
/// the releases come from a build without it, and only the values of the enabled ones from a second.
pub(super) fn run(
    source: &Arc<Source>,
    environment: Option<&str>,
    services: &Services,
) -> Result<Vec<Arc<Source>>, LoadError> {
    let helmfile = Helmfile::new(source, environment, services)?;
    let mut states = helmfile.build(&[], &[])?;
    let selector = |release: &Value| selector(release.text_or_empty("name"), release.text("namespace"));
    let enabled =
        states.iter().flat_map(|(_, state)| state.items("releases").iter().filter(|it| is_enabled(it, state)));
    let selectors: Vec<_> = enabled.filter(|release| release.texts("values").next().is_some()).map(selector).collect();
    if !selectors.is_empty() {
        embed(&mut states, helmfile.build(&selectors, &["--embed-values"])?);
    }
    let new = if helmfile.plugin.files().is_empty() { Source::new } else { Source::confidential };
    Ok(states.into_iter().map(|(name, state)| new(name, yaml::emit(&state))).collect())
}

/// The objects of one release, hooks included.
pub(super) fn template(
    source: &Arc<Source>,
    (name, namespace): (&str, Option<&str>),
    environment: Option<&str>,
    services: &Services,
) -> Result<Arc<Source>, LoadError> {
    let helmfile = Helmfile::new(source, environment, services)?;
    let output = helmfile.run(&[selector(name, namespace)], &["template", "--include-crds", "--skip-tests"])?;
    let new = if helmfile.plugin.files().is_empty() { Source::new } else { Source::confidential };
    Ok(new(format!("{} (rendered)", source.name), String::from_utf8_lossy(&output).into_owned()))
}

fn selector(name: &str, namespace: Option<&str>) -> String {
    format!("--selector=name={name}{}", namespace.map(|it| format!(",namespace={it}")).unwrap_or_default())
}

fn is_enabled(release: &Value, state: &Value) -> bool {
    release["installed"] != false && release.text("condition").is_none_or(|path| state["renderedvalues"].is_true(path))
}

/// A file that is included twice is built twice, in the same order each time.
fn embed(states: &mut [(String, Value)], mut embedded: Vec<(String, Value)>) {
    for (name, state) in states {
        let Some(position) = embedded.iter().position(|(other, _)| other == name) else { continue };
        let (_, other) = embedded.remove(position);
        for release in state.get_mut("releases").and_then(Value::as_array_mut).into_iter().flatten() {
            let is_same = |it: &&Value| {
                ["name", "namespace", "chart", "installed", "condition"].iter().all(|key| it[key] == release[key])
            };
            if let Some(found) = other.items("releases").iter().find(is_same) {
                release["values"] = found["values"].clone();
            }
        }
    }
}

struct Helmfile<'a> {
    source: &'a Source,
    path: PathBuf,
    environment: Option<&'a str>,
    services: &'a Services,
    plugin: SecretsPlugin,
}

impl<'a> Helmfile<'a> {
    fn new(source: &'a Source, environment: Option<&'a str>, services: &'a Services) -> Result<Self, LoadError> {
        let Ok(path) = Path::new(&source.name).canonicalize() else {
            let finding = INVALID_IMPORT.error("only helmfile can read this input, and it is not a file");
            return Err(finding.help("name the file, or pipe in the output of `helmfile build --embed-values`").into());
        };
        Ok(Self { source, path, environment, services, plugin: SecretsPlugin::new()? })
    }

    fn run(&self, selectors: &[String], arguments: &[&str]) -> Result<Vec<u8>, LoadError> {
        let (tools, had_secrets) = (&self.services.tools, !self.plugin.files().is_empty());
        let mut command = process::capped(&tools.locate(Tool::Helmfile)?);
        let helm = tools.locate(Tool::Helm)?;
        // For an environment's secrets, helmfile looks for Helm before it heeds `--helm-binary`.
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = [helm.with_file_name("")].into_iter().chain(env::split_paths(&path));
        command.env("PATH", env::join_paths(folders).unwrap_or(path.clone()));
        command.arg("--file").arg(&self.path).arg("--helm-binary").arg(helm);
        if self.source.text.contains("Patches") || arguments.contains(&"template") {
            command.arg("--kustomize-binary").arg(tools.locate(Tool::Kustomize)?);
        }
        self.plugin.offer_to(&mut command, tools)?;
        command.args(self.environment.map(|name| format!("--environment={name}"))).args(selectors);
        let output = process::run(command.args(["--quiet", "--no-color"]).args(arguments), "")?;
        let encrypted = self.plugin.files();
        LoadError::gather(encrypted.iter().map(|file| self.services.sops.note(&file.read()?)))?;
        if !output.status.success() && !had_secrets && !encrypted.is_empty() {
            return self.run(selectors, arguments);
        }
        if !output.status.success() {
            let message =
                format!("helmfile could not build `{}`: {}", self.source.name, process::error_output(&output));
            return Err(RENDER_FAILED.error(message).into());
        }
        Ok(output.stdout)
    }

    /// Each state with its name.
    fn build(&self, selectors: &[String], flags: &[&str]) -> Result<Vec<(String, Value)>, LoadError> {
        let output = self.run(selectors, &[&["build"], flags].concat())?;
        let parse = |state: Arc<Source>| {
            let document = yaml::parse_one(&state, Dialect::Kubernetes)?;
            let value = document.map(|it| as_yaml_1_2(Reader::new(&state).field("", &it.root)).into_value());
            Ok((state.name.clone(), value.unwrap_or_default()))
        };
        states_in_output(&*Source::decode(&self.source.name, &output)?).into_iter().map(parse).collect()
    }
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
