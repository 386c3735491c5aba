//! The dependencies that a chart's folder lacks.

use bringup_model::{Fault, Json};

use super::chart::Chart;
use super::contents::MAX_DEPTH;
use super::fetch::{Remote, is_exact};
use crate::LoadError;
use crate::files::Place;
use crate::services::Services;

const LOCAL: &str = "file://";

/// Adds the dependencies that a chart's folder doesn't vendor, in their locked versions, and leaves the folder as it is.
/// Returns whether it added any.
pub(super) fn complete(
    chart: &mut Chart,
    folder: &Place,
    services: &Services,
    depth: usize,
) -> Result<bool, LoadError> {
    let locked = [chart.yaml("Chart.lock")?, chart.yaml("requirements.lock")?];
    let mut is_changed = false;
    for dependency in chart.metadata.items("dependencies").to_vec() {
        let name = dependency.text_or_empty("name");
        let is_vendored = chart.subcharts.iter().any(|subchart| subchart.name() == name);
        let Some(repository) = dependency.text("repository").filter(|_| !is_vendored && depth < MAX_DEPTH) else {
            continue;
        };
        let subchart = if let Some(path) = repository.strip_prefix(LOCAL) {
            let folder = folder.join(path);
            let mut subchart = Chart::read(&folder)?;
            complete(&mut subchart, &folder, services, depth + 1)?;
            subchart
        } else {
            let wanted = dependency.text("version");
            let lock = locked.iter().flat_map(|lock| lock.items("dependencies")).find(|entry| entry["name"] == name);
            let version =
                wanted.filter(|version| is_exact(version)).or(lock.and_then(|lock| lock.text("version"))).or(wanted);
            Remote::new(name, Some(repository), version.map(str::to_owned), false).fetch(services)?
        };
        chart.subcharts.push(subchart);
        is_changed = true;
    }
    Ok(is_changed)
}

/// The chart's own place, and those of the dependencies that it has elsewhere on this machine.
pub(super) fn local_folders(place: &Place, depth: usize) -> Result<Vec<Place>, Fault> {
    let mut all = vec![place.clone()];
    if place.path.is_dir() && depth < MAX_DEPTH {
        for dependency in Chart::read(place)?.metadata.items("dependencies") {
            let folder = dependency.text_or_empty("repository").strip_prefix(LOCAL).map(|path| place.join(path));
            all.extend(
                folder.filter(|it| it.path.exists()).map_or(Ok(Vec::new()), |it| local_folders(&it, depth + 1))?,
            );
        }
    }
    Ok(all)
}
