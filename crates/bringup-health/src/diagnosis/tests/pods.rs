use bringup_model::kinds;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Outlook::{Final, MayHeal, Progress};
use super::*;
use crate::diagnosis::cause::BENEFIT_OF_DOUBT;

const NO_SECRET: &str = "MountVolume.SetUp failed for volume \"tls\" : secret \"tls\" not found";
const NO_RUNTIME: &str = "Failed to create pod sandbox: rpc error: code = Unknown desc = failed to get sandbox runtime: no runtime for \"nvidia\" is configured";

fn on_gpu(mut pod: Value) -> Value {
    pod["spec"]["runtimeClassName"] = "nvidia".into();
    pod
}

fn ready_since(name: &str, time: &str) -> Value {
    let mut pod = pod(name, "ready: true");
    pod["status"]["phase"] = "Running".into();
    pod["status"]["conditions"] = json!([{"type": "Ready", "status": "True", "lastTransitionTime": time}]);
    pod
}

#[test]
fn a_crash_loop_is_final_only_after_several_restarts_and_after_what_it_needs() {
    assert_is(&cause(&[crashing("p", 2, LATELY)]), "crash-loop", MayHeal);
    assert_is(&cause(&[crashing("p", 3, LATELY)]), "crash-loop", Final);
    assert_is(&cause_with(&[crashing("p", 9, LATELY)], &coming()), "crash-loop", MayHeal);
    assert_is(&cause_with(&[crashing("p", 9, EARLIER)], &changed(LATELY)), "crash-loop", MayHeal);
    assert_is(&cause_with(&[crashing("p", 9, LATELY)], &changed(LATELY)), "crash-loop", MayHeal);
    assert_is(&cause_with(&[crashing("p", 9, LATELY)], &changed(EARLIER)), "crash-loop", Final);
    let mut after_an_hour = crashing("p", 9, EARLIER);
    after_an_hour["status"]["containerStatuses"][0]["lastState"]["terminated"]["finishedAt"] = LATELY.into();
    assert_is(&cause(&[after_an_hour]), "crash-loop", MayHeal);
}

#[test]
fn the_log_is_that_of_the_run_that_failed() {
    let between_runs = pod("p", "restartCount: 5, state: {terminated: {exitCode: 2}}");
    assert!(!cause(&[between_runs]).log.unwrap().previous);
    assert!(cause(&[crashing("p", 5, LATELY)]).log.unwrap().previous);
}

#[test]
fn a_crashing_init_container_is_blamed_and_not_those_that_wait_for_it() {
    let mut pod = waiting("p", "PodInitializing", "");
    pod["status"]["initContainerStatuses"] = crashing("p", 5, LATELY)["status"]["containerStatuses"].clone();
    assert!(cause(&[pod]).message.starts_with("the init container `main` of Pod demo/p keeps exiting"));
}

#[test]
fn gpu_operands_may_crash_while_the_driver_builds() {
    let cluster = |driver_pod: Value, crashed_at| {
        let policy = object("nvidia.com/v1", "ClusterPolicy", "policy", "status: {state: notReady, namespace: demo}");
        let available = i32::from(driver_pod.holds("Ready"));
        let driver = workload(
            "DaemonSet",
            "nvidia-driver-daemonset",
            &format!("numberAvailable: {available}, updatedNumberScheduled: 1, currentNumberScheduled: 1"),
        );
        let validator = owned(on_gpu(crashing("v", 8, crashed_at)), "validator");
        [
            policy,
            owned(driver, "policy"),
            owned(workload("DaemonSet", "validator", ""), "policy"),
            validator,
            owned(driver_pod, "nvidia-driver-daemonset"),
        ]
    };
    let building = cause(&cluster(pod("d", "state: {running: {}}"), LATELY));
    assert_is(&building, "not-ready", Progress);
    assert_eq!(names(&building), ["policy", "nvidia-driver-daemonset", "d"]);
    assert_is(&cause(&cluster(ready_since("d", LATELY), EARLIER)), "crash-loop", MayHeal);
    assert_is(&cause(&cluster(ready_since("d", EARLIER), LATELY)), "crash-loop", Final);
    let broken = cause(&cluster(crashing("d", 6, LATELY), LATELY));
    assert_is(&broken, "crash-loop", Final);
    assert!(broken.message.contains("nvidia-driver-daemonset"));
}

#[test]
fn any_operators_operand_may_crash_while_another_starts() {
    let outlook = |database: Value| {
        let owner = object("example.test/v1", "Shop", "shop", "status: {conditions: [{type: Ready, status: 'False'}]}");
        let sets = ["web", "db"].map(|name| owned(workload("StatefulSet", name, ""), "shop"));
        let pods = [owned(crashing("w", 7, LATELY), "web"), owned(database, "db")];
        ask(&[&[owner][..], &sets, &pods].concat(), &Supply::default()).0[0].outlook
    };
    assert_eq!(outlook(waiting("d", "ContainerCreating", "")), MayHeal);
    assert_eq!(outlook(crashing("d", 7, LATELY)), Final);
}

#[test]
fn a_missing_runtime_is_final_only_if_no_toolkit_will_bring_it() {
    let stuck = [on_gpu(waiting("p", "ContainerCreating", "")), event("p", "FailedCreatePodSandBox", NO_RUNTIME)];
    assert_is(&cause(&stuck), "pod-setup-failed", Final);
    assert_is(&cause_with(&stuck, &coming()), "pod-setup-failed", MayHeal);
    let name = "nvidia-container-toolkit-daemonset";
    let with_toolkit = |pod| cause(&[&stuck[..], &[workload("DaemonSet", name, ""), owned(pod, name)]].concat());
    assert_is(&with_toolkit(waiting("t", "ContainerCreating", "")), "not-ready", Progress);
    assert_eq!(with_toolkit(ready_since("t", EARLIER)).patience, BENEFIT_OF_DOUBT);
}

#[test]
fn a_missing_secret_is_final_unless_something_will_deliver_it() {
    let stuck = [waiting("p", "ContainerCreating", ""), event("p", "FailedMount", NO_SECRET)];
    let with = |more: &[Value]| cause(&[&stuck[..], more].concat());
    assert_is(&with(&[]), "object-never-appears", Final);
    assert_is(&cause_with(&stuck, &coming()), "object-never-appears", MayHeal);
    assert_is(&with(&[object("v1", "Secret", "tls", "")]), "pod-setup-failed", MayHeal);
    assert_is(
        &with(&[object("external-secrets.io/v1", "ExternalSecret", "tls", "spec: {}")]),
        "operator-absent",
        MayHeal,
    );

    let certificate = object(
        "cert-manager.io/v1",
        "Certificate",
        "cert",
        "{spec: {secretName: tls, issuerRef: {name: ca}}, status: {}}",
    );
    let issuer = object("cert-manager.io/v1", "Issuer", "ca", "status: {conditions: [{type: Ready, status: 'True'}]}");
    assert_is(&with(&[certificate.clone(), issuer]), "not-ready", Progress);
    let no_issuer = with(&[certificate]);
    assert_eq!((&*no_issuer.message, names(&no_issuer)), ("Issuer demo/ca doesn't exist", vec!["p", "cert"]));

    let secrets: Vec<_> = ask(&stuck, &Supply::default()).1.into_iter().filter(|it| it.kind == kinds::SECRET).collect();
    assert_eq!(secrets, [Query::one(&kinds::SECRET.named(Some("demo"), "tls"))]);
}

#[test]
fn a_missing_key_names_the_nearest_and_shows_no_value() {
    let pod = waiting("p", "CreateContainerConfigError", "couldn't find key pasword in Secret demo/db");
    let found = cause(&[pod, object("v1", "Secret", "db", "data: {password: aHVudGVyMg==}")]);
    assert_is(&found, "container-misconfigured", Final);
    assert_eq!(found.help.as_deref(), Some("did you mean `password`?"));
    assert!(!format!("{found:?}").contains("aHVudGVyMg"));
}

#[test]
fn an_older_kubelets_back_off_is_judged_by_its_event() {
    let pod = waiting("p", "ImagePullBackOff", "Back-off pulling image \"r.example/app:1\"");
    let failed = |words| event("p", "Failed", &format!("Failed to pull image \"r.example/app:1\": {words}"));
    assert_is(&cause(std::slice::from_ref(&pod)), "image-pull-failed", MayHeal);
    assert_is(&cause(&[pod.clone(), failed("429 Too Many Requests")]), "image-pull-failed", MayHeal);
    assert_is(
        &cause(&[pod, failed("reading manifest 1 in r.example/app: manifest unknown")]),
        "image-pull-failed",
        Final,
    );
}

#[test]
fn a_refused_login_waits_for_a_pull_secret_that_is_on_its_way() {
    let mut pod = [waiting("p", "ErrImagePull", "failed to authorize: 401 Unauthorized")];
    pod[0]["spec"]["imagePullSecrets"] = json!([{"name": "ngc"}]);
    assert_is(&cause_with(&pod, &coming()), "image-pull-failed", MayHeal);
    assert!(cause(&pod).outlook == Final && cause(&pod).notes.join("\n").contains("Secret demo/ngc, doesn't exist"));
}

#[test]
fn a_lost_node_is_named_and_never_final() {
    let node = object(
        "v1",
        "Node",
        "n1",
        "status: {conditions: [{type: Ready, status: Unknown, message: Kubelet stopped posting node status.}]}",
    );
    assert_is(&cause(&[pod("p", "ready: true"), node]), "node-not-ready", MayHeal);
}

#[test]
fn an_unbound_claim_leads_to_its_class() {
    let pod = object(
        "v1",
        "Pod",
        "p",
        "{spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}, status: {conditions: [{type: PodScheduled, status: 'False'}]}}",
    );
    let claim = |spec| {
        object("v1", "PersistentVolumeClaim", "data", &format!("{{spec: {{{spec}}}, status: {{phase: Pending}}}}"))
    };
    assert_eq!(cause(std::slice::from_ref(&pod)).message, "PersistentVolumeClaim demo/data doesn't exist");
    assert_is(&cause(&[pod.clone(), claim("")]), "claim-unbound", Final);
    assert_eq!(cause(&[pod.clone(), claim("storageClassName: fast")]).message, "StorageClass fast doesn't exist");
    let class = object("storage.k8s.io/v1", "StorageClass", "fast", "provisioner: csi.example");
    assert_is(&cause(&[pod, claim("storageClassName: fast"), class]), "claim-unbound", Progress);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_number_of_pods_with_one_cause_are_one_entry(restarts in prop::collection::vec(0..9u32, 1..30)) {
        let pods = restarts.iter().enumerate().map(|(index, count)| owned(crashing(&format!("p{index}"), *count, LATELY), "set"));
        let cluster: Vec<_> = [workload("DaemonSet", "set", "")].into_iter().chain(pods).collect();
        let found = cause(&cluster);
        prop_assert_eq!(found.pods.len(), restarts.len());
        prop_assert_eq!(found.outlook == Final, restarts.iter().any(|count| *count >= 4));
    }

    #[test]
    fn words_that_no_kubelet_says_are_never_final(
        reason in prop::sample::select(&["ErrImagePull", "CreateContainerConfigError", "ContainerCreating"][..]),
        words in "(secret \"|couldn't find key |é|\"|/|: | in ){0,8}",
    ) {
        let cluster = [waiting("p", reason, &words), event("p", "FailedMount", &words)];
        prop_assert!(cause_with(&cluster, &coming()).outlook < Final);
    }
}

#[test]
fn a_cause_keeps_its_key_when_its_words_change() {
    let first = cause(&[crashing("p", 5, LATELY)]);
    let later = cause(&[pod("p", "restartCount: 6, state: {terminated: {exitCode: 2}}")]);
    assert_ne!(first.message, later.message);
    assert_eq!(first.key(), later.key());
    assert_ne!(first.key(), cause(&[crashing("q", 5, LATELY)]).key());
}

#[test]
fn objects_of_one_name_in_two_groups_have_two_causes() {
    let stalled = "status: {conditions: [{type: Stalled, status: 'True'}]}";
    let [one, other] = ["a.example/v1", "b.example/v1"].map(|api| cause(&[object(api, "Widget", "w", stalled)]));
    assert!(!one.is_same(&other));
}
