//! Tells a chart its revision, for which `helm template` has no flag.

use std::path::Path;
use std::{fs, io};

use super::chart::Chart;

/// Adds a template to a copy of the chart. Helm runs the deepest template first, and all charts share one `.Release`, so
/// subcharts, `include` and `tpl` see the number too.
pub(super) fn tell(chart: &Chart, copy: &Path, number: i64) -> io::Result<()> {
    let folder = copy.join("templates").join("revision/".repeat(chart.depth() + 1));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("set.yaml"), format!(r#"{{{{- $_ := set .Release "Revision" {number} -}}}}"#))
}
