//! Finds a chart's archive in the vendor folder, in the cache or at its source, and holds it against the lock file.

use std::fs;

use bringup_model::{Json, Span};

use super::chart::Chart;
use crate::lock::{Pin, Request};
use crate::rules::digest_mismatch;
use crate::services::Services;
use crate::{LoadError, files};

pub(super) struct Wanted<'a> {
    pub(super) request: Request,
    /// Whether the request can mean only one chart, now and later.
    pub(super) is_fixed: bool,
    /// It is a part of the cache's key, so that the cache has only what this signer was found to have signed.
    pub(super) signer: Option<String>,
    pub(super) place: Option<&'a Span>,
}

pub(super) struct Download {
    pub(super) archive: Vec<u8>,
    pub(super) commit: Option<String>,
}

pub(super) fn obtain(
    wanted: &Wanted,
    services: &Services,
    download: impl FnOnce(Option<&Pin>) -> Result<Download, LoadError>,
) -> Result<Chart, LoadError> {
    let (request, lock) = (&wanted.request, &services.lock);
    let locked = lock.pin_of(request, wanted.place)?;
    // Another environment may have fetched it a moment ago.
    let earlier = lock.used().pins.get(request).cloned();
    let pin = locked.map(|it| &it.value).or(earlier.as_ref());
    let open = |Download { archive, commit }: Download| {
        let chart = Chart::of_archive(&request.chart, &archive)?;
        let digest = if request.git.is_some() { chart.digest() } else { files::sha256(&archive) };
        let version = chart.metadata.text_or_empty("version").to_owned();
        Ok::<_, LoadError>((chart, Pin { version, commit, digest }, archive))
    };
    let kept = |archive| open(Download { archive, commit: pin.and_then(|pin| pin.commit.clone()) });
    let cache = services.tools.cache_dir().join("charts");
    // A new pin must be what the source has today, and only a checkout shows the dependencies of a chart from Git.
    let is_fresh = lock.is_being_written() && (pin.is_none() || request.git.is_some());
    let cached = || {
        let name = cache_name(wanted, pin).filter(|_| !is_fresh)?;
        let found = kept(fs::read(cache.join(name)).ok()?).ok()?;
        pin.is_none_or(|pin| pin.digest == found.1.digest).then_some(found)
    };
    let (chart, found, archive) = match pin.and_then(|pin| lock.vendored(&vendor_name(pin))).map(kept) {
        Some(vendored) => vendored?,
        None => cached().ok_or(()).or_else(|()| {
            let (chart, found, archive) = open(download(pin)?)?;
            let is_pinned = pin.is_some() || lock.is_being_written();
            // Without a cache it is downloaded again the next time, and nothing else is lost.
            cache_name(wanted, is_pinned.then_some(&found)).map(|name| files::write_private(&cache, &name, &archive));
            Ok::<_, LoadError>((chart, found, archive))
        })?,
    };
    if let Some(locked) = locked.filter(|it| it.value.digest != found.digest) {
        let what = format!("version `{}` of the chart `{}`", locked.value.version, request.name());
        let finding =
            digest_mismatch::report(&what, &found.digest, locked.span.clone()).label(wanted.place.cloned(), "");
        let help = match lock.vendored(&vendor_name(&locked.value)) {
            Some(_) => "the vendored copy is damaged or was changed; copy the folder again".to_owned(),
            None => format!("if you trust the new one, run `bringup lock --update {}`", request.name()),
        };
        return Err(finding.help(help).into());
    }
    lock.note_download(vendor_name(&found), &archive);
    lock.used().pins.insert(request.clone(), found);
    Ok(chart)
}

fn vendor_name(pin: &Pin) -> String {
    format!("{}.tgz", pin.digest)
}

fn cache_name(Wanted { request, is_fixed, signer, .. }: &Wanted, pin: Option<&Pin>) -> Option<String> {
    let version = if *is_fixed { request.wanted.as_deref() } else { Some(pin?.digest.as_str()) };
    let identity = [request.repo.as_deref(), Some(&request.chart), version].map(Option::unwrap_or_default);
    Some(files::digest(identity.into_iter().chain(request.git.as_deref()).chain(signer.as_deref())) + ".tgz")
}
