//! One release for each part. A part that has only what is applied early gets an empty one, for `needs` to name.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::scripts;
use crate::chart::{Chart, is_oci};
use crate::files::{Files, checksum};
use crate::part::Layout;

pub(super) fn write(layout: &Layout, files: &mut Files) {
    scripts::write_library(files);
    let (mut repositories, mut releases) = (BTreeMap::new(), Vec::new());
    for part in &layout.parts {
        let mut release = json!({"name": part.release, "namespace": part.namespace});
        match part.write_chart(layout, files) {
            Chart::Local(path) => {
                release["chart"] = format!("./{path}").into();
                release["skipDeps"] = true.into();
            }
            Chart::Upstream(chart) => {
                // helmfile adds it to the user's own repositories, where no name of theirs may be taken.
                let alias = format!("bundle-{}", &checksum(chart.repository.as_bytes())[..8]);
                release["chart"] =
                    format!("{}/{}", if is_oci(chart) { &chart.repository } else { &alias }, chart.name).into();
                release["version"] = chart.version.as_str().into();
                if chart.plain_http {
                    release["plainHttp"] = true.into();
                }
                if !is_oci(chart) {
                    repositories.insert(alias.clone(), json!({"name": alias, "url": chart.repository}));
                }
            }
        }
        if let Some(path) = part.write_values(files) {
            release["values"] = json!([path]);
        }
        release["timeout"] = part.seconds().into();
        if !part.waits.unfinished.is_empty() {
            release["wait"] = false.into();
            release["waitForJobs"] = false.into();
        }
        release["disableValidationOnInstall"] = true.into();
        let needs =
            part.needs.iter().map(|need| &layout.parts[*need]).map(|it| format!("{}/{}", it.namespace, it.release));
        release["needs"] = needs.collect();
        let scripts = scripts::write(part, files);
        // `postsync` follows a failed release too, and would then wait in vain.
        let hooks = [
            ("presync", "sh", scripts.before),
            ("postsync", "{{ if .Event.Error }}true{{ else }}sh{{ end }}", scripts.after),
        ];
        let hook = |(event, command, path): (_, _, Option<String>)| {
            Some(json!({"events": [event], "command": command, "args": [path?, "{{ .Release.KubeContext }}"]}))
        };
        release["hooks"] = hooks.into_iter().filter_map(hook).collect();
        releases.push(without_empty_lists(release));
    }
    let defaults = json!({"wait": true, "waitForJobs": true, "createNamespace": false, "syncArgs": ["--skip-crds", "--server-side=true"]});
    let repositories: Vec<Value> = repositories.into_values().collect();
    files.yaml(
        "helmfile.yaml",
        [&without_empty_lists(json!({"helmDefaults": defaults, "repositories": repositories, "releases": releases}))],
    );
}

fn without_empty_lists(mut map: Value) -> Value {
    if let Some(map) = map.as_object_mut() {
        map.retain(|_, value| *value != json!([]));
    }
    map
}
