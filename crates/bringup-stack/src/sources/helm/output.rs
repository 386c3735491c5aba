//! Turns what `helm template` prints into objects that know their templates.

use std::collections::BTreeMap;
use std::sync::Arc;

use bringup_model::{Finding, Rendering, Role, Source, Span, read_objects};

use super::chart::Chart;
use crate::LoadError;
use crate::rules::unknown_hook_event::UNKNOWN_HOOK_EVENT;
use crate::sources::Made;

const HEADER: &str = "---\n# Source: ";

/// Each piece of the output, with the path of the file that it came from.
pub(super) fn pieces<'a>(mut output: &'a str, chart: &Chart) -> impl Iterator<Item = (&'a str, &'a str)> {
    std::iter::from_fn(move || {
        let (path, rest) = output.split_once(HEADER)?.1.split_once('\n')?;
        // A file of `crds/` is printed whole, and may itself hold headers from the `helm template` that made it.
        let whole = crd_file(path, chart).filter(|file| rest.as_bytes().starts_with(file)).map_or(0, <[u8]>::len);
        let whole = rest.floor_char_boundary(whole);
        let is_at_line_start = |at: &usize| *at == 0 || rest[..*at].ends_with('\n');
        let end = rest[whole..].match_indices(HEADER).map(|(at, _)| whole + at).find(is_at_line_start);
        let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
        output = after;
        Some((path, text))
    })
}

fn crd_file<'a>(printed: &str, chart: &'a Chart) -> Option<&'a [u8]> {
    let (chart, path) = chart.find(printed).filter(|(_, path)| path.starts_with("crds/"))?;
    chart.files.get(path).map(Vec::as_slice)
}

pub(super) fn objects<'a>(
    pieces: impl Iterator<Item = (&'a str, &'a str)>,
    chart: &Chart,
    values: &Arc<[Span]>,
) -> Result<Made, LoadError> {
    let mut templates = BTreeMap::new();
    let read = |(printed, text): (&'a str, &str)| {
        let found = chart.find(printed);
        let name =
            found.map_or(printed.to_owned(), |(chart, path)| format!("{}/{path}", chart.label.trim_end_matches('/')));
        if crd_file(printed, chart).is_some() {
            let mut made = Made::from(read_objects(&Source::decode(name, text.as_bytes())?)?);
            made.objects.iter_mut().for_each(|object| object.role = Role::ChartCrd);
            return Ok(made);
        }
        let template =
            templates.entry(printed).or_insert_with(|| found.and_then(|(chart, path)| chart.source(path)?.ok()));
        let rendering = Rendering { template: template.clone(), values: Arc::clone(values), ..Rendering::default() };
        let trace = |mut finding: Finding| {
            finding.labels.iter_mut().for_each(|label| label.span = rendering.trace(label.span.clone()));
            finding
        };
        let source = Source::decode(format!("{name} (rendered)"), text.as_bytes())?;
        let (mut objects, findings) = read_objects(&source).map_err(|fault| trace(*fault))?;
        for object in &mut objects {
            object.origin.rendered_from(rendering.clone());
        }
        Ok((objects, findings.into_iter().map(trace).collect()).into())
    };
    Ok(LoadError::gather(pieces.map(read))?.into_iter().collect())
}

/// Helm leaves these objects out of its output, and says so only in its log.
pub(super) fn dropped_hooks(log: &str) -> Vec<Finding> {
    let mut events: Vec<&str> =
        log.lines().filter_map(|line| line.split_once("skipping unknown hook")).map(|(_, rest)| rest).collect();
    events.sort_unstable();
    events.dedup();
    let warning = |rest: &str| {
        let events = rest.rsplit(['=', ':']).next().unwrap_or_default().trim_matches([' ', '"']);
        UNKNOWN_HOOK_EVENT
            .warning(format!("Helm drops the chart's objects whose hook is `{events}`"))
            .help(crate::rules::unknown_hook_event::HELP)
    };
    events.into_iter().map(warning).collect()
}
