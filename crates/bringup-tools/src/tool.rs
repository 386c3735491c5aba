//! The programs, and which versions of them will do.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::package::{self, Package};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tool {
    Helm,
    Kustomize,
    Kubectl,
    Helmfile,
    Sops,
    Cosign,
    Git,
    Etcd,
    ApiServer,
    ControllerManager,
    Scheduler,
}

impl Tool {
    /// The name of the executable file.
    pub fn program(self) -> &'static str {
        match self {
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
            Self::Kubectl => "kubectl",
            Self::Helmfile => "helmfile",
            Self::Sops => "sops",
            Self::Cosign => "cosign",
            Self::Git => "git",
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
        }
    }

    /// The oldest major and minor version that bringup works with.
    pub(crate) fn oldest(self) -> (u32, u32) {
        match self {
            // `template --dry-run=server`, which `lookup` needs.
            Self::Helm => (3, 13),
            Self::Kustomize => (5, 0),
            Self::Helmfile => (1, 0),
            // The first that can be told not to look for a newer version.
            Self::Sops => (3, 8),
            Self::Cosign => (2, 0),
            Self::Git => (2, 26),
            Self::Etcd => (3, 4),
            Self::Kubectl => (1, 30),
            // Older servers look for an aggregated API in Endpoints, which can't hold the sandbox's loopback addresses.
            Self::ApiServer | Self::ControllerManager | Self::Scheduler => (1, 34),
        }
    }

    /// The major and minor version that `program` says it has.
    pub fn version(self, program: &Path) -> Option<(u32, u32)> {
        let arguments: &[&str] = match self {
            Self::Helm => &["version", "--short"],
            Self::Kustomize | Self::Cosign => &["version"],
            Self::Sops => &["--version", "--disable-version-check"],
            Self::Kubectl => &["version", "--client"],
            _ => &["--version"],
        };
        let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
        version_in(&String::from_utf8_lossy(&output.stdout)).filter(|found| *found != (0, 0))
    }

    /// A build that names no version, such as one from source, gets the benefit of the doubt.
    pub(crate) fn is_too_old(self, program: &Path) -> bool {
        self.version(program).is_some_and(|found| found < self.oldest())
    }

    pub(crate) fn package(self) -> Option<&'static Package> {
        package::for_this_machine().iter().find(|package| package.programs.contains(&self.program()))
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.program())
    }
}

fn version_in(text: &str) -> Option<(u32, u32)> {
    // cosign starts with its name in large letters.
    text.lines()
        .find(|line| line.contains(|c: char| c.is_ascii_digit()))?
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .find_map(|word| {
            let mut numbers = word.split('.').map(str::parse);
            Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_each_program_prints_them() {
        assert_eq!(version_in("v3.17.2+gcc0bbbd\n"), Some((3, 17)));
        assert_eq!(version_in("etcd Version: 3.4.16\nGo Version: go1.16.4\n"), Some((3, 4)));
        assert_eq!(version_in("Kubernetes v1.34.3\n"), Some((1, 34)));
        assert_eq!(version_in("{Version:kustomize/v4.5.7 GitCommit:56d82a8}"), Some((4, 5)));
        assert_eq!(version_in("(devel)\n"), None);
    }
}
