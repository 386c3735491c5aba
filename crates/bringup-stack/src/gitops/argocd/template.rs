//! Puts an ApplicationSet's parameters into the texts of its template. Helm runs Go templates, with the same functions.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{Json, Object};
use bringup_tools::{Tool, Tools};
use serde_json::{Map, Value, json};

use super::generators::flat;
use crate::gitops::reading::not_followed;
use crate::sources::go_template::{self, Word};
use crate::{LoadError, files, process};

const CHART: &str = r#"{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trimAll "-." }}{{ end }}
{{- $all := list }}
{{- range $job := (.Files.Get "jobs.json" | fromJson).jobs }}
{{- $texts := list }}
{{- range $job.texts }}{{ $texts = append $texts (tpl . $job.parameters) }}{{ end }}
{{- $all = append $all $texts }}
{{- end }}
result: {{ toJson $all | b64enc }}
"#;

pub(super) struct Templates<'a> {
    set: &'a Object,
    pub(super) is_go: bool,
    tools: &'a Tools,
}

impl<'a> Templates<'a> {
    pub(super) fn of(set: &'a Object, tools: &'a Tools) -> Self {
        Self { set, is_go: set.is_true("spec.goTemplate"), tools }
    }

    /// Parameters as these templates read them.
    pub(super) fn shaped(&self, parameters: Value) -> Value {
        if self.is_go { parameters } else { flat(&parameters) }
    }

    /// Each job is a template and its parameters.
    pub(super) fn render(&self, jobs: Vec<(&Value, &Value)>) -> Result<Vec<Value>, LoadError> {
        if !self.is_go {
            return Ok(jobs
                .into_iter()
                .map(|(template, all)| map_texts(template, &mut |text| replace(text, all)))
                .collect());
        }
        let texts_of = |template: &Value| {
            let mut texts = Vec::new();
            map_texts(template, &mut |text| texts.push_mut(for_helm(text)).clone());
            texts
        };
        let all: Vec<_> =
            jobs.iter().map(|(template, all)| json!({"texts": texts_of(template), "parameters": all})).collect();
        let results = if all.iter().all(|job| job.items("texts").is_empty()) { Value::Null } else { self.run(&all)? };
        let fill = |(index, (template, _)): (usize, (&Value, _))| {
            let mut texts = results[index].texts("");
            map_texts(template, &mut |_| texts.next().unwrap_or_default().to_owned())
        };
        Ok(jobs.into_iter().enumerate().map(fill).collect())
    }

    fn run(&self, jobs: &[Value]) -> Result<Value, LoadError> {
        let folder = files::private_folder()?;
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text);
        fs::create_dir(folder.path().join("templates"))
            .and_then(|()| write("templates/all.yaml", CHART))
            .and_then(|()| write("Chart.yaml", "{apiVersion: v2, name: set, version: 1.0.0}"))
            .and_then(|()| write("jobs.json", &json!({"jobs": jobs}).to_string()))
            .map_err(|error| files::scratch_error(&error))?;
        let mut helm = process::capped(&self.tools.locate(Tool::Helm)?);
        let output = process::run(helm.env("KUBECONFIG", "/dev/null").arg("template").arg(folder.path()), "")?;
        let text = String::from_utf8_lossy(&output.stdout);
        let encoded = text.lines().find_map(|line| line.strip_prefix("result: "));
        encoded.and_then(|it| serde_json::from_slice(&BASE64_STANDARD.decode(it).ok()?).ok()).ok_or_else(|| {
            let complaint = process::error_output(&output);
            let cause = complaint.lines().next_back().unwrap_or_default().trim();
            not_followed(self.set, "spec.template", "its template doesn't render").note(cause).into()
        })
    }
}

/// Changes each key and each text that has a template in it.
fn map_texts(value: &Value, change: &mut dyn FnMut(&str) -> String) -> Value {
    let text = |text: &str, change: &mut dyn FnMut(&str) -> String| {
        if text.contains("{{") { change(text) } else { text.to_owned() }
    };
    match value {
        Value::String(own) => text(own, change).into(),
        Value::Array(items) => items.iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, item)| (text(key, change), map_texts(item, change))).collect::<Map<_, _>>().into()
        }
        other => other.clone(),
    }
}

/// A name that is no parameter stays as it is written.
fn replace(mut rest: &str, parameters: &Value) -> String {
    let mut out = String::new();
    while let Some((before, name, after)) = rest
        .split_once("{{")
        .and_then(|(before, inside)| inside.split_once("}}").map(|(name, after)| (before, name, after)))
    {
        out += before;
        out += &parameters[name.trim()].as_str().map_or_else(|| format!("{{{{{name}}}}}"), str::to_owned);
        rest = after;
    }
    out + rest
}

/// Argo CD has one function that Helm lacks and that a template can stand in for.
fn for_helm(text: &str) -> String {
    let mut out = text.to_owned();
    let words = go_template::actions(text).flat_map(|action| action.words).collect::<Vec<_>>();
    for word in words.into_iter().rev() {
        if let Word::Bare(name @ "normalize") = word {
            let start = name.as_ptr() as usize - text.as_ptr() as usize;
            out.replace_range(start..start + name.len(), "include \"normalize\"");
        }
    }
    out
}
