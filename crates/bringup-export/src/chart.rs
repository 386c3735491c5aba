//! The chart of a part's release.

use bringup_model::{ChartReference, Json};
use serde_json::{Value, json};

use crate::files::{Files, checksum};
use crate::keys;
use crate::part::{Layout, Part};

/// The objects are files and not templates, so that `{{` in them stays text.
const TEMPLATE: &str =
    "{{- range $path, $_ := .Files.Glob \"objects/*.yaml\" }}\n---\n{{ $.Files.Get $path }}\n{{- end }}\n";

/// `kept.yaml` names the keys of each Secret that keep the values that the cluster has.
const KEEPING_TEMPLATE: &str = r#"{{- $kept := .Files.Get "kept.yaml" | fromYaml }}
{{- range $path, $_ := .Files.Glob "objects/*.yaml" }}
---
{{- with index $kept $path }}
{{- $secret := $.Files.Get $path | fromYaml }}
{{- $live := (lookup "v1" "Secret" $secret.metadata.namespace $secret.metadata.name).data | default dict }}
{{- range $key := . }}
{{- if hasKey $live $key }}
{{- $_ := set $secret "data" (set ($secret.data | default dict) $key (index $live $key)) }}
{{- $_ := unset ($secret.stringData | default dict) $key }}
{{- end }}
{{- end }}
{{ toYaml $secret }}
{{- else }}
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
"#;

pub(crate) enum Chart<'a> {
    Upstream(&'a ChartReference),
    /// Its path in the bundle.
    Local(String),
}

impl<'a> Part<'a> {
    /// Writes the chart, unless it is upstream's.
    pub(crate) fn write_chart(&self, layout: &Layout, files: &mut Files) -> Chart<'a> {
        self.write_chart_to("chart", layout, files)
    }

    /// Of the chart's files, or of the objects in a generated one.
    pub(crate) fn digest(&self) -> String {
        let bytes = match self.chart {
            Some(release) => {
                let all =
                    release.subcharts.iter().map(|(_, files)| files).chain([&release.files]).flat_map(|it| it.iter());
                all.flat_map(|(path, bytes)| [path.clone(), checksum(bytes)]).collect::<String>().into_bytes()
            }
            None => serde_json::to_vec(&self.objects).unwrap_or_default(),
        };
        checksum(&bytes)[..12].to_owned()
    }

    pub(crate) fn write_chart_to(&self, name: &str, layout: &Layout, files: &mut Files) -> Chart<'a> {
        let folder = format!("{}/{name}", self.folder());
        if let Some(release) = self.chart {
            if let Some(reference) = &release.reference {
                return Chart::Upstream(reference);
            }
            let subcharts = release.subcharts.iter().map(|(prefix, files)| (prefix.as_str(), files));
            for (prefix, all) in subcharts.chain([("", &release.files)]) {
                // What it excludes is gone already, and its patterns could hit the subcharts in their new folders.
                let kept = all.iter().filter(|(path, _)| *path != ".helmignore");
                kept.for_each(|(path, bytes)| files.text(format!("{folder}/{prefix}{path}"), bytes.clone()));
            }
            return Chart::Local(folder);
        }
        let original = self.component.and_then(|it| layout.plan.stack.components[it].release.as_ref());
        let metadata = original.map_or(&Value::Null, |release| &release.metadata);
        let version = metadata.text("version").and_then(|it| it.split('+').next()).unwrap_or("1.0.0");
        // Flux notices a changed chart by its version.
        let mut chart =
            json!({"apiVersion": "v2", "name": self.name, "version": format!("{version}+{}", self.digest())});
        if let Some(version) = metadata.text("appVersion") {
            chart["appVersion"] = version.into();
        }
        files.yaml(format!("{folder}/Chart.yaml"), [&chart]);
        let names = files.objects(&format!("{folder}/objects"), &self.objects);
        let keys = self.objects.iter().map(|object| original.map(|it| keys::in_secret(it, object)).unwrap_or_default());
        let kept: Value = names
            .iter()
            .zip(keys)
            .filter(|it| !it.1.is_empty())
            .map(|(name, keys)| (format!("objects/{name}"), keys))
            .collect();
        let keeps_keys = kept.entries("").next().is_some();
        if keeps_keys {
            files.yaml(format!("{folder}/kept.yaml"), [&kept]);
        }
        files.text(format!("{folder}/templates/objects.yaml"), if keeps_keys { KEEPING_TEMPLATE } else { TEMPLATE });
        Chart::Local(folder)
    }

    pub(crate) fn values(&self) -> Option<&'a Value> {
        self.chart.map(|release| &release.values).filter(|values| values.entries("").next().is_some())
    }

    /// Writes the values, if there are any, and returns their path.
    pub(crate) fn write_values(&self, files: &mut Files) -> Option<String> {
        let path = format!("{}/values.yaml", self.folder());
        files.yaml(&path, [self.values()?]);
        Some(path)
    }

    /// Whether a deployer that takes plain manifests still needs Helm for it.
    pub(crate) fn needs_helm(&self, layout: &Layout) -> bool {
        let is_release = self.component.is_some_and(|it| layout.plan.stack.components[it].release.is_some());
        self.has_release() && (is_release || self.objects.iter().any(|it| bringup_model::Hook::of(it).is_some()))
    }
}

pub(crate) fn is_oci(reference: &ChartReference) -> bool {
    reference.repository.starts_with("oci://")
}
