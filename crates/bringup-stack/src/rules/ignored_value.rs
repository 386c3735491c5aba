use bringup_model::{FieldPath, Finding, Json, Segment, did_you_mean, quoted_list};
use serde_json::{Map, Value};

use crate::sources::helm::{Differences, Trial};

bringup_model::rule! {
    /// A chart is given a value that it doesn't read.
    ///
    /// ## Why it matters
    /// Helm accepts any key. One that is misspelled, at the wrong level or renamed in a later version is silently
    /// ignored, and the chart's default applies. bringup reports a key only if changing or removing it has no effect on
    /// the rendered objects.
    ///
    /// ## What to do
    /// Correct or move the key, or remove it.
    pub IGNORED_VALUE = "ignored-value"
}

/// Each takes up to two renders. What is undecided after them is not reported.
const MAX_ATTEMPTS: usize = 8;

pub(crate) fn check(trial: &Trial) -> Vec<Finding> {
    let values = &trial.renderer.release.values;
    if values.entries("").next().is_none() {
        return Vec::new();
    }
    let defaults = trial.renderer.all_defaults();
    let mut suspects = Vec::new();
    find_unknown(values, &defaults, &FieldPath::default(), false, &mut suspects);
    suspects.retain(|path| !trial.renderer.names_value(path) && !is_rendered(trial, path));
    if suspects.is_empty() {
        return Vec::new();
    }
    let noise = trial.unstable_fields();
    let (mut open, mut ignored) = (vec![suspects.as_slice()], Vec::new());
    for _ in 0..MAX_ATTEMPTS {
        let Some(paths) = open.pop() else { break };
        if have_no_effect(trial, paths, noise) {
            ignored.extend(paths);
        } else if paths.len() > 1 {
            let (first, second) = paths.split_at(paths.len() / 2);
            open.extend([second, first]);
        }
    }
    ignored.into_iter().map(|path| report(trial, path, &defaults)).collect()
}

/// An empty default is a free-form map. An empty value, or one in a part that is switched off, has no effect under any key, so
/// such a key counts only if it is a slip away from one of the chart's.
fn find_unknown(values: &Value, defaults: &Value, path: &FieldPath, is_off: bool, found: &mut Vec<FieldPath>) {
    for (key, value) in values.entries("") {
        // Such keys are shared among charts, or only hold YAML anchors.
        let is_shared =
            ["global", "tags"].contains(&key.as_str()) || key.starts_with(['_', '.']) || key.starts_with("x-");
        let is_empty = value.is_null()
            || value.as_object().is_some_and(Map::is_empty)
            || value.as_array().is_some_and(Vec::is_empty);
        let is_slip = || {
            let mut unset = defaults.entries("").filter(|(name, _)| values.get(name).is_none());
            unset.any(|(name, _)| {
                strsim::osa_distance(&key.to_lowercase(), &name.to_lowercase()) <= usize::from(key.len() > 4)
            })
        };
        match defaults.get(key) {
            _ if is_shared => {}
            None => found.extend((!is_off && !is_empty || is_slip()).then(|| path.key(key))),
            Some(known) if known.entries("").next().is_none() => {}
            Some(known) => {
                let is_off = is_off || value.get("enabled").unwrap_or(&known["enabled"]) == false;
                find_unknown(value, known, &path.key(key), is_off, found);
            }
        }
    }
}

/// Whether an object holds the entry as it was given, as when a template prints the whole of `resources`. A flag or a number may
/// well be in some other map under the same key, so its map must have the same name too.
fn is_rendered(trial: &Trial, path: &FieldPath) -> bool {
    fn holds(name: &str, body: &Value, fits: &dyn Fn(&str, &Value) -> bool) -> bool {
        let mut inner =
            body.entries("").map(|(key, it)| (key.as_str(), it)).chain(body.items("").iter().map(|it| (name, it)));
        fits(name, body) || inner.any(|(name, inner)| holds(name, inner, fits))
    }
    let (value, parent) = (path.find(&trial.renderer.release.values), path.parent());
    let is_distinctive = value.as_str().is_some_and(|text| text.len() > 5) || value.is_object() || value.is_array();
    let fits = |name: &str, map: &Value| {
        map.get(last_key(path)) == Some(value) && (is_distinctive || name == last_key(&parent))
    };
    trial.objects.iter().any(|object| holds("", &object.body, &fits))
}

/// Leaving a key out isn't proof enough, since its value may be the one that the template falls back on.
fn have_no_effect(trial: &Trial, paths: &[FieldPath], noise: &Differences) -> bool {
    let (mut without, mut altered) = (trial.renderer.release.values.clone(), trial.renderer.release.values.clone());
    FieldPath::remove_all(paths, &mut without);
    for path in paths {
        path.find_mut(&mut altered).into_iter().for_each(alter);
    }
    [without, altered].iter().all(|values| trial.changes(values).is_some_and(|changes| changes.is_subset(noise)))
}

fn alter(value: &mut Value) {
    match value {
        Value::Null => {}
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) => *number = i32::from(number.as_i64() == Some(0)).into(),
        Value::String(text) => text.push('x'),
        Value::Array(items) => items.iter_mut().for_each(alter),
        Value::Object(map) => map.values_mut().for_each(alter),
    }
}

fn report(trial: &Trial, path: &FieldPath, defaults: &Value) -> Finding {
    let (key, parent) = (last_key(path), path.parent());
    let mut namesakes = Vec::new();
    find_key(defaults, key, &FieldPath::default(), &mut namesakes);
    let help = did_you_mean(key, parent.find(defaults).entries("").map(|(name, _)| name.as_str()))
        .or_else(|| (!namesakes.is_empty()).then(|| format!("the chart has {}", quoted_list(namesakes))));
    IGNORED_VALUE
        .warning(format!(
            "the chart `{}` ignores the value `{path}`",
            trial.renderer.release.metadata.text_or_empty("name")
        ))
        .label(trial.renderer.place_of_value(path), "")
        .note("the chart renders the same objects without this value")
        .help(help.unwrap_or_else(|| "remove it, or look for its name in this version's `values.yaml`".to_owned()))
}

fn find_key(defaults: &Value, key: &str, path: &FieldPath, found: &mut Vec<FieldPath>) {
    found.extend(defaults.get(key).map(|_| path.key(key)));
    defaults.entries("").for_each(|(name, inner)| find_key(inner, key, &path.key(name), found));
}

fn last_key(path: &FieldPath) -> &str {
    match path.0.last() {
        Some(Segment::Key(key)) => key,
        _ => "",
    }
}
