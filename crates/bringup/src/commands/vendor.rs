use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use bringup_check::rules::{missing_image::Pulls, not_mirrored};
use bringup_export::File;
use bringup_model::image::{ANY_REGISTRY, in_full, is_in_mirror, mirrored};
use bringup_model::{Finding, Severity, count, quoted_list};
use bringup_plan::Options;
use bringup_stack::rules::cannot_vendor::CANNOT_VENDOR;
use bringup_stack::{Secrecy, Vendored};
use clap::Args;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::arguments::InputFlags;
use crate::failure::{Failure, fails};
use crate::output::{Format, OutputFlag, Printer};
use crate::prepare::{Site, Sources};

const IMAGES: &str = "images.txt";

/// Copies a stack and everything that it downloads into a folder, for an air-gapped site
#[derive(Args)]
#[command(after_help = "Examples:
  bringup vendor --out airgap
  bringup vendor --out airgap --env prod --mirror registry.example.com/gpu --snapshot prod.json --programs")]
pub(crate) struct Vendor {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The stack file [default: bringup.yaml]
    #[arg(short, long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Copies only what this environment needs [default: all environments]
    #[arg(long = "env", value_name = "NAME")]
    environment: Option<String>,
    /// The registry to set as `imageMirror` in the copy, if the stack has none
    #[arg(long, value_name = "REGISTRY", value_parser = registry)]
    mirror: Option<String>,
    /// A file from `bringup snapshot` of the site's cluster, whose nodes determine the tags of driver images
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Also copies helm, kustomize and sops into `bin`, if the stack needs them
    #[arg(long)]
    programs: bool,
    /// Fails unless every chart is pinned in `bringup.lock`
    #[arg(long)]
    locked: bool,
    /// Treats warnings as errors
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    pub(super) output: OutputFlag,
}

fn registry(text: &str) -> Result<String, &'static str> {
    let is_name = !text.is_empty() && !text.contains("://") && !text.contains(['$', ' ']);
    is_name.then(|| text.trim_end_matches('/').to_owned()).ok_or("write it as in an image's name, without `https://`")
}

impl Vendor {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let paths = Vec::from_iter(self.file.clone());
        let input =
            InputFlags { paths, environment: self.environment.clone(), locked: self.locked, ..InputFlags::default() };
        let tools = printer.tools();
        let Vendored { files, environments, programs, mut findings } =
            block_in_place(|| bringup_stack::vendor(&input.inputs(), &tools, &self.out, self.mirror.as_deref()))?;
        let (mut images, mut names_verify_image) = (BTreeSet::new(), true);
        for environment in environments {
            let mut sources =
                Sources::open_with(&InputFlags { environment, ..input.clone() }, Secrecy::IfAvailable, printer)?;
            names_verify_image &= sources.loader.settings().verify.image.is_some();
            self.add_images(&mut sources, &mut images, &mut findings).await?;
        }
        let mut said = BTreeSet::new();
        findings.retain(|finding| said.insert(finding.message.clone()));
        if fails(&findings, if self.strict { Severity::Warning } else { Severity::Error }) {
            return Err(Failure::of_input(findings));
        }

        let mut files: BTreeMap<_, _> =
            files.into_iter().map(|(path, it)| (path, File { bytes: it.bytes, mode: it.mode })).collect();
        let line = |(source, mirror): &(String, Option<String>)| {
            [Some(source), mirror.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ") + "\n"
        };
        files.insert(IMAGES.to_owned(), File::plain(images.iter().map(line).collect::<String>()));
        for tool in programs.iter().filter(|_| self.programs) {
            let path = block_in_place(|| tools.locate(*tool)).map_err(bringup_stack::LoadError::from)?;
            let bytes = fs::read(&path).map_err(|error| {
                Failure::cannot_run(CANNOT_VENDOR.error(format!("could not read `{}`: {error}", path.display())))
            })?;
            files.insert(format!("bin/{tool}"), File { bytes, mode: 0o777 });
        }
        let files = bringup_export::with_checksums(files);
        crate::bundle_folder::write(&self.out, &files)?;

        if printer.format() != Format::Text {
            let images: Value =
                images.iter().map(|(source, mirror)| json!({"source": source, "mirror": mirror})).collect();
            printer.findings_with(&findings, [("files", json!(files.keys().collect::<Vec<_>>())), ("images", images)]);
            return Ok(());
        }
        findings.iter().for_each(|finding| printer.aside(finding));
        let (out, list) = (self.out.display(), self.out.join(IMAGES));
        printer.say(&format!(
            "Wrote {} to {out}. {} lists {}",
            count(files.len(), "file"),
            list.display(),
            count(images.len(), "image")
        ));
        if !names_verify_image {
            printer.say(
                "The image that `bringup verify` runs is not listed. To list it, set `verify.image` in the stack file",
            );
        }
        if !programs.is_empty() && !self.programs {
            printer.say(&format!(
                "The offline site needs {} on its PATH, unless you pass `--programs`",
                quoted_list(programs)
            ));
        }
        Ok(())
    }

    /// Adds each image as its source names it, with its name in the mirror.
    async fn add_images(
        &self,
        sources: &mut Sources,
        images: &mut BTreeSet<(String, Option<String>)>,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Failure> {
        let mut rules = sources.loader.settings().image_mirror.clone();
        rules.extend(self.mirror.iter().map(|mirror| (ANY_REGISTRY.to_owned(), mirror.clone())));
        let site = match &self.snapshot {
            Some(file) => Site::Offline(super::snapshot::read(file)?),
            None => Site::fresh(None, None)?,
        };
        let options = Options { adopt: true, ..Options::default() };
        // What the site's own check would say, while there is still a network to do something about it.
        sources.loader.set_mirror(&rules);
        let as_at_site = sources.draft(&site).await?.plan(options.clone());
        let is_allowed = |finding: &Finding| as_at_site.stack.allow.iter().any(|it| it.value.covers(finding));
        findings.extend(not_mirrored::find(&as_at_site).into_iter().filter(|it| !is_allowed(it)));
        sources.loader.set_mirror(&[]);
        let plan = sources.draft(&site).await?.plan(options);
        let (pulls, mentioned) = (Pulls::of(&plan), plan.mentioned_images());
        let names = pulls.names().into_iter().chain(mentioned.keys().map(String::as_str));
        let pairs: Vec<_> =
            names.filter(|it| !is_in_mirror(&rules, it)).map(|it| (in_full(it), mirrored(&rules, it))).collect();
        let unmirrored: Vec<_> =
            pairs.iter().filter(|(_, mirror)| mirror.is_none()).map(|(source, _)| source).collect();
        if !unmirrored.is_empty() {
            let finding = CANNOT_VENDOR.warning(format!("there is no mirror for {}", quoted_list(unmirrored)));
            findings.push(finding.help("name one under `scheduling.imageMirror`, or with `--mirror`"));
        }
        for untold in &pulls.untold {
            let finding = Finding { rule: &CANNOT_VENDOR, severity: Severity::Warning, ..untold.clone() };
            findings
                .push(finding.help(format!("pass a `--snapshot` of the site, or add the image to `{IMAGES}` by hand")));
        }
        for component in plan.stack.components.iter().filter(|it| it.deferral.is_some() && !it.is_external) {
            let message = format!("`{}` reads a playbook's outputs, so its images are not listed", component.name);
            findings.push(CANNOT_VENDOR.warning(message).label(component.declared.clone(), ""));
        }
        images.extend(pairs);
        Ok(())
    }
}
