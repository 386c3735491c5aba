//! One component in the stack file's form, with the places of what it was made from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bringup_model::yaml::{self, Content, Dialect, Node};
use bringup_model::{Fault, Imported, Source, Span, Spanned};
use serde_json::{Value, json};

use super::{folder_of, split_malformed};
use crate::LoadError;
use crate::field::Reader;
use crate::files::Place;
use crate::sources::{Manifest, SourceSpec};
use crate::stack_file::Spec;

/// All its nodes lie in the file of its `name`, and its paths are relative to that file.
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct Entry {
    pub(super) name: Spanned<String>,
    pub(super) namespace: Option<Spanned<String>>,
    pub(super) is_enabled: bool,
    pub(super) body: Body,
    pub(super) needs: Vec<Spanned<String>>,
    pub(super) patches: Vec<Node>,
    pub(super) waits: bool,
    pub(super) is_atomic: bool,
    /// Whether its inline values may hold a secret.
    pub(super) reads_secret: bool,
}

pub(super) enum Body {
    Chart(Box<Chart>),
    Manifests(Vec<Spanned<PathBuf>>),
    Kustomize(Spanned<PathBuf>),
    /// Manifests that are in no file yet.
    Rendered(Arc<Source>),
}

pub(super) struct Chart {
    pub(super) location: Spanned<Location>,
    pub(super) release: String,
    pub(super) values: Vec<Values>,
    /// It must have signed the chart.
    pub(super) keyring: Option<PathBuf>,
}

pub(super) enum Location {
    Local(PathBuf),
    Remote { chart: String, repo: Option<String>, version: Option<String>, plain_http: bool },
    Git { url: String, reference: String, path: String },
}

pub(super) enum Values {
    File(Spanned<PathBuf>),
    Map(Node),
}

impl Entry {
    pub(super) fn new(name: Spanned<String>, namespace: Option<Spanned<String>>, body: Body) -> Self {
        let (needs, patches, is_atomic, reads_secret) = Default::default();
        Self { name, namespace, is_enabled: true, body, needs, patches, waits: true, is_atomic, reads_secret }
    }

    /// As JSON.
    pub(super) fn inline_values(&self) -> String {
        self.to_node(&|_| String::new(), "").into_value()["helm"]["values"].to_string()
    }

    /// `respell` gives the text for each path. Rendered manifests get the path `rendered`.
    pub(super) fn to_node(&self, respell: &dyn Fn(&Path) -> String, rendered: &str) -> Node {
        let here = &self.name.span;
        let path = |path: &Spanned<PathBuf>| node(respell(&path.value), &path.span);
        let mut fields = vec![("name", node(self.name.value.as_str(), here))];
        fields.extend(self.namespace.iter().map(|it| ("namespace", node(it.value.as_str(), &it.span))));
        fields.extend((!self.is_enabled).then(|| ("enabled", node(false, here))));
        fields.push(match &self.body {
            Body::Chart(chart) => ("helm", chart.to_node(&self.name.value, respell)),
            Body::Manifests(files) => ("manifests", list(files.iter().map(path).collect(), here)),
            Body::Kustomize(folder) => ("kustomize", path(folder)),
            Body::Rendered(_) => ("manifests", node(rendered, here)),
        });
        fields.extend(self.is_atomic.then(|| ("atomic", node(true, here))));
        fields.extend((!self.patches.is_empty()).then(|| ("patches", list(self.patches.clone(), here))));
        map(fields, here)
    }

    pub(super) fn to_spec(&self, is_enabled: impl Fn(&str) -> bool) -> Result<Spec, LoadError> {
        let reader = Reader::new(&self.name.span.source);
        let node = self.to_node(&|path| Path::new(".").join(path).display().to_string(), "-");
        let spec = Spec::read(reader.field("components", &node), &[]);
        let (errors, _) = split_malformed(&reader);
        let mut spec = spec.filter(|_| errors.is_empty()).ok_or(LoadError::Input(errors))?;
        if let Body::Rendered(text) = &self.body {
            spec.source = SourceSpec::Manifests(vec![Manifest::Text(Arc::clone(text))]);
        }
        spec.header.needs = self.needs.iter().filter(|need| is_enabled(&need.value)).cloned().collect();
        spec.trace.is_secret = self.reads_secret;
        spec.header.imported = Some(Imported { waits: self.waits });
        Ok(spec)
    }
}

impl Chart {
    fn to_node(&self, component: &str, respell: &dyn Fn(&Path) -> String) -> Node {
        let here = &self.location.span;
        let texts = match &self.location.value {
            Location::Local(path) => vec![("chart", Some(respell(path)))],
            Location::Remote { chart, repo, version, .. } => {
                vec![("chart", Some(chart.clone())), ("repo", repo.clone()), ("version", version.clone())]
            }
            Location::Git { url, reference, path } => {
                vec![("chart", Some(path.clone())), ("git", Some(url.clone())), ("ref", Some(reference.clone()))]
            }
        };
        let texts = texts.into_iter().chain([("release", Some(self.release.clone()).filter(|it| it != component))]);
        let mut fields: Vec<_> = texts.filter_map(|(key, text)| Some((key, node(text?, here)))).collect();
        if matches!(self.location.value, Location::Remote { plain_http: true, .. }) {
            fields.push(("plainHttp", node(true, here)));
        }
        fields.extend(self.keyring.iter().map(|path| ("signed", node(json!({"keyring": respell(path)}), here))));
        let values = self.values.iter().map(|values| match values {
            Values::File(path) => node(respell(&path.value), &path.span),
            Values::Map(map) => map.clone(),
        });
        fields.extend((!self.values.is_empty()).then(|| ("values", list(values.collect(), here))));
        map(fields, here)
    }
}

/// What the values come to, without their nulls.
pub(super) fn merged(values: &[Values]) -> Result<Value, Fault> {
    let mut whole = json!({});
    for part in values {
        match part {
            Values::Map(map) => json_patch::merge(&mut whole, &map.to_value()),
            Values::File(path) => {
                for document in yaml::documents(&place_of(path).read()?, Dialect::Kubernetes) {
                    json_patch::merge(&mut whole, &document?.root.into_value());
                }
            }
        }
    }
    Ok(whole)
}

pub(super) fn place_of(path: &Spanned<PathBuf>) -> Place {
    Place::new(folder_of(&path.span.source), &path.value.to_string_lossy(), path.span.clone())
}

/// A value as if it were all written at one place.
pub(super) fn node(value: impl Into<Value>, place: &Span) -> Node {
    match value.into() {
        Value::Array(items) => list(items.into_iter().map(|item| node(item, place)).collect(), place),
        Value::Object(entries) => map(entries.into_iter().map(|(key, value)| (key, node(value, place))), place),
        scalar => Node { content: Content::Scalar(scalar), range: place.range.clone(), tag: None },
    }
}

fn list(items: Vec<Node>, place: &Span) -> Node {
    Node { content: Content::List(items), range: place.range.clone(), tag: None }
}

fn map(fields: impl IntoIterator<Item = (impl Into<String>, Node)>, place: &Span) -> Node {
    let entry = |(key, value): (_, Node)| yaml::Entry { key: Into::into(key), key_range: value.range.clone(), value };
    Node { content: Content::Map(fields.into_iter().map(entry).collect()), range: place.range.clone(), tag: None }
}
