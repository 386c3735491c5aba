//! For `check --for`: loads what Flux or Argo CD would install, and reads the order that is declared for it.

use std::path::{self, Path};
use std::{fs, io};

use bringup_export::declared::{Contents, Declared, Folder, STACK_FILE};

use crate::arguments::InputFlags;
use crate::failure::Failure;
use crate::output::Printer;
use crate::prepare::{Draft, Site, Sources};
use crate::rules::cannot_write::CANNOT_WRITE;

/// Adds to the draft the charts and folders that its HelmReleases, Kustomizations or Applications name.
pub(crate) async fn follow(
    mut contents: Contents,

    draft: &mut Draft,
    site: &Site,
    printer: &Printer,
) -> Result<Declared, Failure> {
    let failed = |error: io::Error| {
        Failure::cannot_run(CANNOT_WRITE.error(format!("could not write a temporary file: {error}")))
    };
    let folder = bringup_tools::janitor::temporary_folder().map_err(failed)?;
    let mut loaded = bringup_model::Stack::default();
    while let Some(files) = contents.discover(&draft.stack.components, &loaded.components, look) {
        files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text)).map_err(failed)?;
        let input = InputFlags { paths: vec![folder.path().join(STACK_FILE)], ..InputFlags::default() };
        let mut sources = Sources::open_with(&input, bringup_stack::Secrecy::IfAvailable, printer)?;
        sources.is_for_argo_cd = contents.is_for_argo_cd();
        loaded = sources.draft(site).await?.stack;
    }
    contents.trim(&mut loaded.components);
    draft.stack.components.extend(loaded.components);
    draft.stack.findings.extend(loaded.findings);
    let declared = Declared::for_objects(&mut draft.stack, contents);
    draft.read_more(site).await?;
    Ok(declared)
}

/// The current folder stands for the root of the repository. That root itself is most likely another repository's.
fn look(name: &str) -> Option<Folder> {
    let relative = Path::new(name.trim_start_matches('/'));
    let path = path::absolute(Path::new(".").join(relative)).ok().filter(|path| path.exists())?;
    let has = |file: &str| path.join(file).is_file();
    let whole = path.display().to_string();
    if has("Chart.yaml") {
        Some(Folder::Chart(whole))
    } else if ["kustomization.yaml", "kustomization.yml", "Kustomization"].into_iter().any(has) {
        Some(Folder::Kustomization(whole))
    } else {
        relative.file_name().map(|_| Folder::Manifests(whole))
    }
}
