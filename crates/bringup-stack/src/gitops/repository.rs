//! The working tree, and which URLs mean it.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use bringup_model::login_in;
use bringup_tools::{Tool, Tools};

use crate::files::{Place, relative_path};
use crate::process;

/// A path that one of these lacks is missing. Any other revision may well have it.
const WORKING_REVISIONS: [&str; 4] = ["", "HEAD", "main", "master"];

pub(super) struct Repository {
    /// Where paths may start: the top of the working tree, and the current folder.
    roots: Vec<Place>,
    /// Those of Git's remotes, and the one that was adopted.
    urls: BTreeSet<String>,
    /// Whether a deployment has used one of the URLs. Until then, a fork's or a mirror's is adopted if its path is here.
    is_recognised: bool,
    has_remote: bool,
}

pub(super) enum Whereabouts {
    Here(PathBuf),
    Missing,
    /// In the repository of this URL.
    Elsewhere(String),
    Unknown,
}

impl Repository {
    pub(super) fn around(place: &Place, tools: &Tools) -> Self {
        let top = place.absolute().ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let urls: BTreeSet<_> = top.iter().flat_map(|top| remotes(top, tools).unwrap_or_default()).collect();
        let roots = top.map(|top| relative_path(Path::new(""), &top)).into_iter().chain([PathBuf::new()]);
        Self {
            roots: roots.map(|path| Place { path, span: None }.tidy()).collect(),
            has_remote: !urls.is_empty(),
            urls,
            is_recognised: false,
        }
    }

    /// The root from which a place that was found here has its path.
    pub(super) fn root_of(&self, path: &str) -> &Place {
        self.roots.iter().find(|root| root.join(confined(path)).path.exists()).unwrap_or(&self.roots[0])
    }

    /// `url` is none if the source isn't known.
    pub(super) fn find(&mut self, url: Option<&str>, revision: &str, path: &str) -> Whereabouts {
        let found = Some(self.root_of(path).join(confined(path)).tidy().path).filter(|path| path.exists());
        // Every repository has a root.
        let is_telling = found.is_some() && confined(path).file_name().is_some();
        let Some(url) = url else {
            return found.filter(|_| is_telling).map_or(Whereabouts::Unknown, Whereabouts::Here);
        };
        if is_telling && !self.is_recognised {
            self.urls.insert(identity(url));
        }
        if !self.urls.contains(&identity(url)) {
            let shown = login_in(url).map_or(url.to_owned(), |login| url.replace(&format!("{login}@"), ""));
            return if self.is_recognised || self.has_remote {
                Whereabouts::Elsewhere(shown)
            } else {
                Whereabouts::Unknown
            };
        }
        self.is_recognised = true;
        match found {
            Some(path) => Whereabouts::Here(path),
            None if WORKING_REVISIONS.contains(&revision.trim_start_matches("refs/heads/")) => Whereabouts::Missing,
            None => Whereabouts::Unknown,
        }
    }
}

/// No path leads out of its repository.
pub(super) fn confined(path: &str) -> PathBuf {
    Path::new(path).components().fold(PathBuf::new(), |mut whole, part| {
        match part {
            Component::Normal(name) => whole.push(name),
            Component::ParentDir => _ = whole.pop(),
            _ => {}
        }
        whole
    })
}

fn remotes(top: &Path, tools: &Tools) -> Option<Vec<String>> {
    let mut git = Command::new(tools.locate(Tool::Git).ok()?);
    let output = process::run(git.current_dir(top).args(["config", "--get-regexp", r"^remote\..*\.url$"]), "").ok()?;
    Some(
        String::from_utf8_lossy(&output.stdout)
            .lines()
            .filter_map(|line| line.split(' ').nth(1))
            .map(identity)
            .collect(),
    )
}

/// The same for a repository's HTTPS and SSH addresses.
fn identity(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let rest = rest.split_once('@').map_or(rest, |(_, rest)| rest).trim_end_matches('/').trim_end_matches(".git");
    let parts = rest.split(['/', ':']).enumerate().filter(|(at, part)| *at != 1 || part.parse::<u16>().is_err());
    parts.map(|(_, part)| part.to_lowercase()).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_the_same_by_any_of_its_addresses() {
        for url in ["git@git.test:Ops/fleet.git", "ssh://git@git.test:22/ops/fleet", "https://a:b@git.test/ops/fleet/"]
        {
            assert_eq!(identity(url), "git.test/ops/fleet");
        }
        assert_eq!(confined("/../a/./b/../../../c"), Path::new("c"));
    }
}
