//! One script that installs the parts one after another.

use super::scripts::{self, command};
use crate::chart::{Chart, is_oci};
use crate::files::Files;
use crate::part::{Layout, Part};

pub(super) fn write(layout: &Layout, files: &mut Files) {
    scripts::write_library(files);
    let mut script = "#!/bin/sh\nset -eu\ncd \"$(dirname \"$0\")\"\n".to_owned();
    for part in &layout.parts {
        let scripts = scripts::write(part, files);
        script += "\n";
        script += &command(["echo", &format!("== {}", part.name)]);
        script.extend(scripts.before.map(|path| command(["sh", &path])));
        script.extend(part.has_release().then(|| install(layout, part, files)));
        script.extend(scripts.after.map(|path| command(["sh", &path])));
    }
    files.text("install.sh", script);
}

fn install(layout: &Layout, part: &Part, files: &mut Files) -> String {
    let mut words = ["helm", "upgrade", "--install", &part.release].map(str::to_owned).to_vec();
    match part.write_chart(layout, files) {
        Chart::Local(path) => words.push(format!("./{path}")),
        Chart::Upstream(chart) => {
            if is_oci(chart) {
                words.push(format!("{}/{}", chart.repository, chart.name));
            } else {
                words.extend([chart.name.clone(), format!("--repo={}", chart.repository)]);
            }
            words.push(format!("--version={}", chart.version));
            words.extend(chart.plain_http.then(|| "--plain-http".to_owned()));
        }
    }
    words.extend(part.write_values(files).map(|path| format!("--values={path}")));
    words.extend([format!("--namespace={}", part.namespace), format!("--timeout={}s", part.seconds())]);
    // With no values given, Helm would keep those of the last revision.
    let settings = ["--reset-values", "--skip-crds", "--server-side=true", "--hide-notes"];
    let waiting = ["--wait", "--wait-for-jobs"].into_iter().filter(|_| part.waits.unfinished.is_empty());
    command(words.iter().map(String::as_str).chain(settings).chain(waiting))
}
