//! Runs `helm template`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{FieldPath, Release, Revision, Segment, Span};
use bringup_tools::{Tool, Tools};
use serde_json::{Value, json};

use super::chart::Chart;
use super::outlet::Outlet;
use super::scan::Scan;
use super::{HelmSpec, Location, at_chart, cache, capabilities, failure, output, revision};
use crate::rules::unknown_hook_event::UNKNOWN_HOOK_EVENT;
use crate::services::Services;
use crate::sources::Made;
use crate::{LoadError, LookupAccess, RenderContext, Secrecy, files, process};

/// A chart at hand, ready to render as often as it takes.
pub(crate) struct ChartRenderer {
    pub(crate) release: Release,
    pub(crate) scan: Scan,
    chart: Chart,
    /// Where Helm can read the whole chart, if it need not be written out.
    path: Option<PathBuf>,
    value_spans: Arc<[Span]>,
    may_hold_secret: bool,
    pub(crate) span: Option<Span>,
    tools: Tools,
}

/// How a chart learns what the cluster serves.
#[derive(Clone, Copy)]
enum Apis<'a> {
    /// By flags, and where those would mislead it, by these answers in its templates.
    Told(Option<&'a BTreeSet<String>>),
    Read(&'a LookupAccess),
}

impl ChartRenderer {
    pub(crate) fn new(spec: &HelmSpec, namespace: &str, services: &Services) -> Result<Self, LoadError> {
        let (mut chart, mut path) = spec.obtain(services)?;
        let reference = match &spec.location {
            Location::Remote(remote) => remote.reference(&chart),
            Location::Local(..) | Location::Git(..) => None,
        };
        if spec.repackaging.apply(&mut chart).map_err(|fault| at_chart(fault.into(), spec.span.as_ref()))? {
            path = None;
        }
        if let Some(defaults) = chart.source("values.yaml").filter(|_| services.sops.secrecy == Secrecy::Required) {
            crate::sops::refuse_file(&defaults?)?;
        }
        let default_values = Some(chart.yaml("values.yaml")?).filter(|values| !values.is_null()).unwrap_or(json!({}));
        let scan = Scan::new(&chart, &spec.values.merged, &default_values, namespace);
        Ok(Self {
            release: Release {
                name: spec.release.clone(),
                namespace: namespace.to_owned(),
                metadata: chart.metadata.clone(),
                default_values,
                values: spec.values.merged.clone(),
                files: Arc::clone(&chart.files),
                subcharts: chart.subchart_files(""),
                reference,
                storage_namespace: spec.storage_namespace.clone(),
                calls_lookup: !scan.lookups.is_empty(),
                tells_upgrades_apart: scan.reads.is_install,
                ..Release::default()
            },
            scan,
            chart,
            path,
            value_spans: spec.values.spans.as_slice().into(),
            may_hold_secret: spec.values.may_hold_secret,
            span: spec.span.clone(),
            tools: services.tools.clone(),
        })
    }

    pub(crate) fn size(&self) -> usize {
        self.chart.size()
    }

    pub(crate) fn all_defaults(&self) -> Value {
        self.chart.all_defaults()
    }

    /// Whether a template of the chart, or of the subchart that gets the value, spells out its path.
    pub(crate) fn names_value(&self, path: &FieldPath) -> bool {
        let (mut chart, mut own) = (&self.chart, path.0.as_slice());
        while let [Segment::Key(key), rest @ ..] = own
            && let Some((_, subchart)) = chart.named_subcharts().find(|(name, _)| name == key)
        {
            (chart, own) = (subchart, rest);
        }
        let mut named = self.scan.named_values.iter().map(|text| FieldPath::from(text.as_str()).0);
        named.any(|it| it.starts_with(own) || it.starts_with(&path.0))
    }

    pub(crate) fn place_of_value(&self, path: &FieldPath) -> Option<Span> {
        let place = |span: &Span| {
            let root = yaml::parse_span(span, Dialect::Kubernetes)?;
            (!path.find(&root.to_value()).is_null()).then(|| span.source.span(root.locate(path)))
        };
        self.value_spans.iter().rev().find_map(place).or_else(|| self.span.clone())
    }

    pub(crate) fn next_revision(&self, target: &RenderContext) -> Revision {
        target.history_of(&self.release).next
    }

    /// What the deployed revision was told, if it takes a render as that revision to see whether the release has changed.
    pub(crate) fn deployed_revision(&self, target: &RenderContext) -> Option<Revision> {
        let history = target.history_of(&self.release);
        let deployed = history.current.filter(|it| it.has_inputs_of(&self.release))?.rendered_as;
        self.scan.reads.tell_apart(deployed, history.next).then_some(deployed)
    }

    /// The number, if the chart reads it and Helm would tell it another.
    fn number_to_tell(&self, revision: Revision) -> Option<i64> {
        (self.scan.reads.number && revision.number != Revision::INSTALL.number).then_some(revision.number)
    }

    /// Without the cluster, so `lookup` finds nothing.
    pub(crate) fn render(
        &self,
        values: &Value,
        revision: Revision,
        target: &RenderContext,
        served: &BTreeSet<String>,
    ) -> Result<Made, LoadError> {
        let helm = self.tools.locate(Tool::Helm)?;
        let (mut flags, values, answers) =
            (self.flags(revision, target), yaml::emit(values), self.scan.asks.answers(served));
        let entry =
            self.cache_entry(&helm, &flags, &values, &format!("{answers:?} {:?}", self.number_to_tell(revision)));
        if let Some(text) = entry.as_ref().and_then(cache::Entry::read) {
            return self.read(&text, &[]);
        }
        flags.extend(api_flags(served));
        let answers = capabilities::may_be_misled(&self.scan.asks, served).then_some(&answers);
        let output = self.run(&helm, &flags, &values, revision, Apis::Told(answers))?;
        let made = self.read(&output.stdout, &output.stderr)?;
        // That finding comes from Helm's log, which the cache doesn't keep.
        let drops_hooks = made.findings.iter().any(|finding| finding.rule.name == UNKNOWN_HOOK_EVENT.name);
        if let Some(entry) = entry
            && !drops_hooks
        {
            entry.write(&output.stdout);
        }
        Ok(made)
    }

    /// With `lookup` reading the cluster. Helm 4 then asks it for its version and APIs too, whatever the flags say.
    pub(crate) fn render_live(
        &self,
        revision: Revision,
        target: &RenderContext,
        access: &LookupAccess,
    ) -> Result<Made, LoadError> {
        // What Helm prints, it also checks as an install would: a kind that is not served yet fails, and so does an
        // object that exists under another owner. What it writes to a folder it doesn't check.
        let outlet = Outlet::new(&self.chart)?;
        let mut flags = self.flags(revision, target);
        flags.extend(api_flags(&target.apis.helm_capabilities()));
        flags.extend(["--dry-run=server".to_owned(), outlet.flag()]);
        let values = yaml::emit(&self.release.values);
        let output = self.run(&self.tools.locate(Tool::Helm)?, &flags, &values, revision, Apis::Read(access))?;
        self.read(&outlet.collect(&output.stdout).map_err(|error| files::scratch_error(&error))?, &output.stderr)
    }

    fn flags(&self, revision: Revision, target: &RenderContext) -> Vec<String> {
        let mut flags = vec![
            "--include-crds".to_owned(),
            format!("--namespace={}", self.release.namespace),
            format!("--kube-version={}", target.kube_version),
        ];
        if !revision.is_install {
            flags.push("--is-upgrade".to_owned());
        }
        flags
    }

    fn cache_entry(&self, helm: &Path, flags: &[String], values: &str, told: &str) -> Option<cache::Entry> {
        if self.may_hold_secret || self.scan.is_unstable || !self.scan.lookups.is_empty() {
            return None;
        }
        let inputs = [&self.chart.digest(), &self.release.name, values, &flags.join(" "), told];
        cache::Entry::new(&self.tools.cache_dir(), helm, &inputs)
    }

    fn run(
        &self,
        helm: &Path,
        flags: &[String],
        values: &str,
        revision: Revision,
        apis: Apis,
    ) -> Result<Output, LoadError> {
        let answers = if let Apis::Told(answers) = apis { answers } else { None };
        let number = self.number_to_tell(revision);
        let path = self.path.as_deref().filter(|_| answers.is_none() && number.is_none());
        let scratch = path.is_none().then(files::private_folder).transpose()?;
        if let Some(folder) = &scratch {
            let edit = |text: &str| answers.map_or_else(|| text.to_owned(), |it| capabilities::answer(text, it));
            let tell = |()| number.map_or(Ok(()), |number| revision::tell(&self.chart, folder.path(), number));
            self.chart.write_to(folder.path(), &edit).and_then(tell).map_err(|error| files::scratch_error(&error))?;
        }
        let template = |more: &[&str]| {
            let mut command = template_command(helm, apis);
            // After `-f` the release is named by the chart, whose name must not pass for a flag.
            command.args(flags).args(more).args(["--", &self.release.name]);
            process::run(command.args(path.or(scratch.as_ref().map(tempfile::TempDir::path))), values)
        };
        let output = template(&[])?;
        if output.status.success() {
            return Ok(output);
        }
        let complaint = process::error_output(&output);
        if let Some(malformed) = failure::malformed_template(&complaint) {
            // Only with this flag does Helm print the output that it could not parse.
            let debug = template(&["--debug"])?;
            let text = String::from_utf8_lossy(&debug.stdout);
            let pieces = output::pieces(&text, &self.chart).filter(|(path, _)| *path == malformed);
            output::objects(pieces, &self.chart, &self.value_spans)?;
        }
        Err(at_chart(failure::explain(&complaint, &self.chart).into(), self.span.as_ref()))
    }

    fn read(&self, output: &[u8], log: &[u8]) -> Result<Made, LoadError> {
        let text = String::from_utf8_lossy(output);
        let mut made = output::objects(output::pieces(&text, &self.chart), &self.chart, &self.value_spans)?;
        let dropped = output::dropped_hooks(&String::from_utf8_lossy(log));
        made.findings.extend(dropped.into_iter().map(|finding| finding.label(self.span.clone(), "")));
        Ok(made)
    }
}

fn template_command(helm: &Path, apis: Apis) -> Command {
    let mut command = process::capped(helm);
    command.args(["template", "--values=-"]);
    // Collecting garbage less often saves a quarter of Helm's time, for a tenth more memory.
    command.env("GOGC", "400");
    if let Apis::Read(access) = apis {
        command.args(access.kubeconfig.iter().map(|path| format!("--kubeconfig={}", path.display())));
        command.args(access.context.iter().map(|context| format!("--kube-context={context}")));
    } else {
        command.env("KUBECONFIG", "/dev/null");
    }
    // These would point Helm at another cluster than the one that bringup reads, or fill its log with objects.
    for name in ["HELM_KUBECONTEXT", "HELM_KUBEAPISERVER", "HELM_KUBETOKEN", "HELM_DEBUG"] {
        command.env_remove(name);
    }
    command
}

/// One argument may not pass 128 KiB, which a cluster with thousands of kinds would.
fn api_flags(capabilities: &BTreeSet<String>) -> Vec<String> {
    let all: Vec<&str> = capabilities.iter().map(String::as_str).collect();
    all.chunks(200).map(|some| format!("--api-versions={}", some.join(","))).collect()
}
