//! The pinned builds, from the conda-forge channel.

/// One file of the channel. Its programs are statically linked, so they need none of its dependencies.
#[derive(Debug)]
pub(crate) struct Package {
    pub(crate) name: &'static str,
    pub(crate) platform: &'static str,
    pub(crate) file: &'static str,
    pub(crate) size: u64,
    pub(crate) sha256: &'static str,
    /// What is taken from its `bin` folder.
    pub(crate) programs: &'static [&'static str],
}

pub(crate) fn for_this_machine() -> &'static [Package] {
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) { LINUX_64 } else { &[] }
}

const LINUX_64: &[Package] = &[
    Package {
        name: "cosign 3.0.4",
        platform: "linux-64",
        file: "cosign-3.0.4-ha1ccbab_0.conda",
        size: 26_138_396,
        sha256: "047e710de2ebe65c847d811f9f9d8cc39fec1ecca160ef2d38522bd5e825793b",
        programs: &["cosign"],
    },
    Package {
        name: "etcd 3.4.16",
        platform: "linux-64",
        file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
        size: 23_939_076,
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
        programs: &["etcd"],
    },
    Package {
        name: "go-sops 3.13.1",
        platform: "linux-64",
        file: "go-sops-3.13.1-hfc2019e_1.conda",
        size: 29_815_936,
        sha256: "598feb84ead805c0e51c23eda80f109448a697752a54e98972ed2d0200d3e2a9",
        programs: &["sops"],
    },
    Package {
        name: "helmfile 1.5.2",
        platform: "linux-64",
        file: "helmfile-1.5.2-hfc2019e_0.conda",
        size: 42_983_845,
        sha256: "4af62a6f581b3c221948ad513ac23d125853b5c64799b98239596853d49493ea",
        programs: &["helmfile"],
    },
    Package {
        name: "kubernetes-client 1.34.3",
        platform: "linux-64",
        file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
        size: 26_335_888,
        sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        programs: &["kubectl"],
    },
    Package {
        name: "kubernetes-helm 4.2.0",
        platform: "linux-64",
        file: "kubernetes-helm-4.2.0-h519d9b9_0.conda",
        size: 14_583_884,
        sha256: "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
        programs: &["helm"],
    },
    Package {
        name: "kubernetes-server 1.34.3",
        platform: "linux-64",
        file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
        size: 62_080_794,
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        programs: &["kube-apiserver", "kube-controller-manager", "kube-scheduler"],
    },
    Package {
        name: "kustomize 5.8.1",
        platform: "linux-64",
        file: "kustomize-5.8.1-ha8f183a_0.conda",
        size: 8_858_163,
        sha256: "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
        programs: &["kustomize"],
    },
];
