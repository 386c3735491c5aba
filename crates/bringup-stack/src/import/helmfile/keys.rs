//! What becomes of each of helmfile's keys.

use crate::field::Field;
use crate::import::fields::items;
use crate::import::keys::{Keys, UnusedKeys};
use crate::stack_file::child;

const HOOKS: (&str, &str) = ("hooks", "run the commands yourself, or make them a Job or a playbook of the stack");
const LOGIN: &str = "log in with `helm repo add` or `helm registry login`, whose settings bringup uses";
const PATCH: &str = "write a stack file with `bringup init --from`, and make the change under `patches`";

const STATE: Keys = Keys {
    read: "releases repositories helmDefaults helmfiles environments values templates bases defaultInherit namespace \
           kubeContext commonLabels missingFileHandler missingFileHandlerConfig filepath renderedvalues helmBinary \
           kustomizeBinary lockFilePath",
    unused: "apiVersions kubeVersion",
    skipped: &[HOOKS],
    refused: &[("chart", "give each release its own `chart`")],
};

const REPOSITORY: Keys = Keys {
    read: "name url oci plainHttp verify keyring",
    unused: "",
    skipped: &[(
        "username password caFile certFile keyFile registryConfig managed passCredentials skipTLSVerify",
        LOGIN,
    )],
    refused: &[],
};

/// `helmDefaults` has nearly the same keys.
const RELEASE: Keys = Keys {
    read: "name namespace chart directory chartPath version devel values set setString needs installed condition \
           kubeContext plainHttp missingFileHandler missingFileHandlerConfig strategicMergePatches jsonPatches wait \
           labels description inherit valuesTemplate setTemplate installedTemplate waitTemplate verifyTemplate \
           valuesPathPrefix secrets atomic verify keyring",
    unused: "timeout waitRetries waitForJobs cleanupOnFail force forceConflicts recreatePods updateStrategy \
           historyMax createNamespace disableValidation disableValidationOnInstall disableOpenAPIValidation \
           disableAutoDetectedKubeVersionForDiff skipSchemaValidation skipDeps skipRefresh apiVersions kubeVersion \
           cascade deleteWait deleteTimeout diffArgs suppressDiff suppressOutputLineRegex syncReleaseLabels \
           unitTests forceGoGetter postRendererArgs trackMode trackTimeout trackLogs trackKinds skipKinds \
           trackResources trackFailOnError kubedogQPS kubedogBurst",
    skipped: &[
        HOOKS,
        ("args syncArgs", "see whether these flags change what is installed"),
        ("adopt takeOwnership", "pass `--adopt`"),
        ("insecureSkipTLSVerify", LOGIN),
    ],
    refused: &[
        ("env", "write a stack file with `bringup init --from`, and declare secret variables there"),
        ("postRenderer transformers forceNamespace skipCRDs", PATCH),
        ("dependencies", "make each chart a release of its own"),
        ("reuseValues", "put the release's values in the file, as `helm get values` prints them"),
        ("enableDNS", "give the addresses as values"),
    ],
};

pub(super) fn report_keys(top: Field<'_>, unused: &mut UnusedKeys) {
    STATE.report_keys(top, unused);
    items(top, "repositories").for_each(|repository| REPOSITORY.report_keys(repository, unused));
    let is_installed = |release: &Field<'_>| release.node.get("installed").is_none_or(|it| it.to_value() != false);
    for settings in child(top, "helmDefaults").into_iter().chain(items(top, "releases").filter(is_installed)) {
        RELEASE.report_keys(settings, unused);
    }
}
