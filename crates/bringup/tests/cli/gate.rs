//! Nothing that is protected or another's is destroyed unasked, neither directly nor by garbage collection.

use bringup_model::Json;
use bringup_sandbox::Sandbox;
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::harness::{Project, Ran};
use crate::objects::{With, app, config_map, crd, custom, hook, job, namespace, object};
use crate::second_day::{assert_writes_nothing, find, path_of, quick_sandbox, stack, uid};

const KEEP: &str = "metadata.annotations[helm.sh/resource-policy]";
const POLICY: &str = "metadata.annotations[helm.sh/hook-delete-policy]";

fn claim(place: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", place).with("spec", spec.with("storageClassName", "plain"))
}

async fn sandbox_with_storage() -> Sandbox {
    let sandbox = quick_sandbox().await;
    let class = object("storage.k8s.io/v1", "StorageClass", "plain").with("provisioner", "example.test/disks");
    sandbox.admin().apply(&class).await.unwrap();
    sandbox
}

/// Creates the dependent as an operator would.
async fn own(sandbox: &Sandbox, owner: &Value, dependent: &Value) {
    let (name, uid) = (owner.name(), uid(sandbox, owner).await.unwrap());
    let reference = json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}]);
    sandbox.admin().apply_as("operator", &dependent.clone().with("metadata.ownerReferences", reference)).await.unwrap();
}

/// Without an owner it is out of the garbage collector's reach, however slow that is.
async fn assert_released(sandbox: &Sandbox, object: &Value) {
    let live = find(sandbox, object).await.unwrap();
    assert!(!live.is_terminating() && live.items("metadata.ownerReferences").is_empty(), "{live}");
}

async fn await_end(sandbox: &Sandbox, object: &Value) {
    for _ in 0..1200 {
        if find(sandbox, object).await.is_none_or(|live| live.is_terminating()) {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    panic!("{object} stays");
}

#[tokio::test]
async fn garbage_collection_takes_nothing_that_is_protected() {
    let sandbox = sandbox_with_storage().await;
    a_stateful_set_keeps_its_claims_unless_they_are_purged(&sandbox).await;
    dependents_at_any_depth_are_released(&sandbox).await;
    a_purged_crd_does_not_take_the_claims_of_its_objects(&sandbox).await;
}

async fn a_stateful_set_keeps_its_claims_unless_they_are_purged(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let set = |size: &str| {
        let template = claim("data").with("spec.resources.requests.storage", size);
        app("StatefulSet", "db")
            .with("spec.persistentVolumeClaimRetentionPolicy.whenDeleted", "Delete")
            .with("spec.volumeClaimTemplates", json!([template]))
    };
    let data = claim("set/data-db-0");
    let is_tied = async || {
        let path = path_of(sandbox, &data).await;
        sandbox.admin().wait_for(&path, |live| live.has("metadata.ownerReferences")).await.unwrap()
    };
    stack(&project, "set", &[("app", &[set("1Gi")])]).run("apply").exits(0);
    let before = is_tied().await.text("metadata.uid").map(str::to_owned);

    stack(&project, "set", &[("app", &[set("2Gi")])]);
    project.run("plan --recreate StatefulSet/db").exits(0).says("delete and create").says("set/data-db-0 stays");
    project.run("apply --recreate StatefulSet/db --purge claims").exits(0).says("1 replaced");
    is_tied().await;
    project.run("delete -y").exits(0).says("set/data-db-0").says("--purge claims");
    assert_released(sandbox, &data).await;
    assert_eq!(uid(sandbox, &data).await, before);

    project.run("apply").exits(0);
    is_tied().await;
    project
        .run("delete -y --purge claims")
        .exits(0)
        .says("StatefulSet set/db, and PersistentVolumeClaim set/data-db-0 deleted with it");
    await_end(sandbox, &data).await;
}

async fn dependents_at_any_depth_are_released(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let (anchor, middle) =
        (object("rbac.authorization.k8s.io/v1", "ClusterRole", "anchor"), config_map("depth/middle"));
    stack(&project, "depth", &[("app", &[anchor.clone(), config_map("stays")])]).run("apply").exits(0);
    let (direct, indirect) =
        ([namespace("tenant"), crd("Gizmo")], [claim("depth/data"), config_map("depth/kept").with(KEEP, "keep")]);
    own(sandbox, &anchor, &middle).await;
    for (owner, dependent) in direct.iter().map(|it| (&anchor, it)).chain(indirect.iter().map(|it| (&middle, it))) {
        own(sandbox, owner, dependent).await;
    }
    stack(&project, "depth", &[("app", &[config_map("stays")])]).run("apply -y").exits(0).says("Namespace tenant");
    for spared in direct.iter().chain(&indirect) {
        assert_released(sandbox, spared).await;
    }
    await_end(sandbox, &middle).await;
}

async fn a_purged_crd_does_not_take_the_claims_of_its_objects(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    stack(&project, "purged", &[("app", &[crd("Database")])]).run("apply").exits(0);
    let (database, data) = (custom("Database", "default/theirs"), claim("default/theirs"));
    sandbox.admin().apply(&database).await.unwrap();
    own(sandbox, &database, &data).await;
    project.run("delete -y --purge crds").exits(0).says("PersistentVolumeClaim default/theirs");
    assert_released(sandbox, &data).await;
}

#[tokio::test]
async fn hooks_destroy_nothing_that_is_protected_or_anothers() {
    let sandbox = sandbox_with_storage().await;
    a_hook_with_anothers_name_is_refused(&sandbox).await;
    protected_hooks_are_updated_in_place(&sandbox).await;
    a_hook_that_owns_objects_is_updated_in_place(&sandbox).await;
}

async fn a_hook_with_anothers_name_is_refused(sandbox: &Sandbox) {
    let (one, two) = (Project::on(sandbox), Project::on(sandbox));
    stack(&one, "first", &[("app", &[config_map("default/of-stack")])]).run("apply").exits(0);
    sandbox.admin().apply_as("kubectl", &config_map("default/by-hand").with("data.a", "b")).await.unwrap();
    let of_release = hook(config_map("default/of-release"), "pre-install").with("metadata.labels.release", "other");
    sandbox.admin().apply_as("helm", &of_release).await.unwrap();
    let replaced = "before-hook-creation";
    for (name, policy) in [("of-stack", replaced), ("of-release", replaced), ("by-hand", "hook-succeeded")] {
        let clash = hook(config_map(&format!("default/{name}")), "post-install").with(POLICY, policy);
        stack(&two, "second", &[("chart", &[config_map("own"), clash])]);
        assert_writes_nothing(sandbox, || two.run("apply -y").exits(1).says("a hook has the name of").code);
    }
    stack(&two, "second", &[("chart", &[config_map("own"), hook(config_map("default/by-hand"), "pre-delete")])]);
    two.run("apply").exits(0);
    assert_writes_nothing(sandbox, || two.run("delete -y").exits(1).says("--no-delete-hooks").code);
    two.run("delete -y --no-delete-hooks --purge claims").exits(0);
    assert_eq!(find(sandbox, &config_map("default/by-hand")).await.unwrap()["data"]["a"], "b");
}

async fn protected_hooks_are_updated_in_place(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let theirs = [namespace("precious"), claim("precious/data"), crd("Widget")];
    for object in &theirs {
        sandbox.admin().apply_as("kubectl", object).await.unwrap();
    }
    let all = [&theirs[..], &[claim("in-place/own"), config_map("in-place/kept").with(KEEP, "keep")]].concat();
    let as_hook =
        |it: &Value| hook(it.clone(), "pre-install,pre-upgrade").with(POLICY, "before-hook-creation,hook-succeeded");
    let mut seen = Vec::new();
    for version in ["1", "2"] {
        let objects: Vec<_> =
            all.iter().map(as_hook).chain([config_map("app").with("data.version", version)]).collect();
        stack(&project, "in-place", &[("chart", &objects)]).run("apply").exits(0);
        for object in &all {
            let live = find(sandbox, object).await.unwrap();
            assert!(!live.is_terminating() && live.annotation("helm.sh/hook").is_some(), "{live}");
            seen.push(live["metadata"]["uid"].clone());
        }
    }
    assert_eq!(seen[..all.len()], seen[all.len()..]);
    project.run("delete -y --purge crds,namespaces,claims").exits(0);
    for object in &theirs {
        assert!(!find(sandbox, object).await.unwrap().is_terminating());
    }
}

async fn a_hook_that_owns_objects_is_updated_in_place(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let (owner, loner) = (custom("Gadget", "owning/owner"), custom("Gadget", "owning/loner"));
    let write = |version: &str| {
        let hooks =
            [&owner, &loner].map(|it| hook(it.clone(), "pre-install,pre-upgrade").with("spec.version", version));
        stack(&project, "owning", &[("chart", &hooks), ("kinds", &[crd("Gadget")])])
    };
    write("1").run("apply").exits(0);
    own(sandbox, &owner, &object("v1", "ServiceAccount", "owning/made")).await;
    let before = [uid(sandbox, &owner).await, uid(sandbox, &loner).await];
    write("2").run("plan").exits(0).says("updated in place").says("delete and create");
    project.run("apply").exits(0);
    assert!(uid(sandbox, &owner).await == before[0] && uid(sandbox, &loner).await != before[1]);
    assert_eq!(find(sandbox, &owner).await.unwrap()["spec"]["version"], "2");
}

#[tokio::test]
async fn removal_needs_the_matching_consent() {
    let sandbox = quick_sandbox().await;
    the_verdict_is_that_of_a_fresh_read(&sandbox).await;
    an_emptied_input_prunes_nothing_under_yes_alone(&sandbox).await;
    what_another_tool_has_applied_is_its_own(&sandbox).await;
    a_crd_of_another_is_upgraded_and_never_purged(&sandbox).await;
    a_release_of_another_chart_is_left_alone(&sandbox).await;
    helm_uninstalls_only_what_the_release_owns(&sandbox).await;
    a_kept_object_is_recreated_only_by_name(&sandbox).await;
    a_tombstone_passes_the_gate(&sandbox).await;
}

async fn the_verdict_is_that_of_a_fresh_read(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let [marked, taken, plain] = ["fresh/marked", "fresh/taken", "fresh/plain"].map(config_map);
    let first = [custom("Brake", "fresh/brake"), marked.clone(), taken.clone(), plain.clone()];
    stack(&project, "fresh", &[("kinds", &[crd("Brake")]), ("app", &first)]).run("apply").exits(0);
    // Its finalizer holds the run up between its plan and the deletion of the rest.
    let brake = path_of(sandbox, &first[0]).await;
    sandbox.admin().patch(&brake, &json!({"metadata": {"finalizers": ["example.test/hold"]}})).await.unwrap();
    let mut command = stack(&project, "fresh", &[("kinds", &[crd("Brake")])]).command("apply -y");
    let run = command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    sandbox.admin().wait_for(&brake, Json::is_terminating).await.unwrap();
    let flux = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}});
    sandbox.admin().patch(&path_of(sandbox, &taken).await, &flux).await.unwrap();
    sandbox.admin().patch(&path_of(sandbox, &marked).await, &json!({}).with(KEEP, "keep")).await.unwrap();
    sandbox.admin().patch(&brake, &json!({"metadata": {"finalizers": null}})).await.unwrap();
    Ran::from(run.wait_with_output().unwrap()).exits(0);
    assert!(find(sandbox, &marked).await.is_some() && find(sandbox, &taken).await.is_some());
    assert!(find(sandbox, &plain).await.is_none());
}

async fn an_emptied_input_prunes_nothing_under_yes_alone(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let components = "[{name: files, manifests: files}, {name: chart, helm: {chart: ./chart}}]";
    project.file("bringup.yaml", format!("version: 1\nname: emptied\ncomponents: {components}\n"));
    let [one, two, three, charted] =
        ["one", "two", "three", "charted"].map(|name| [config_map(&format!("default/{name}"))]);
    project.manifests("files/one.yaml", &one).manifests("files/two.yaml", &two).manifests("files/three.yaml", &three);
    project.chart("chart", &charted).run("apply").exits(0);

    project.file("files/two.yaml", "").file("chart/templates/all.yaml", "{{ if false }}a: b{{ end }}");
    for flags in ["--no-prune", "--yes", "--yes"] {
        project.run(&format!("apply {flags}")).exits(0).never_says("To delete");
    }
    project.run("plan").says("warning[empty-input]").says("`files/two.yaml`").says("`chart (rendered)`");
    project.run("apply --yes --allow-empty").exits(0).says("2 deleted");
    std::fs::remove_file(project.path("files/three.yaml")).unwrap();
    project.run("apply --yes").exits(0).says("1 deleted").never_says("empty-input");
    assert!(find(sandbox, &one[0]).await.is_some());
}

async fn what_another_tool_has_applied_is_its_own(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let [applied, edited] = ["tools/applied", "tools/edited"].map(|place| config_map(place).with("data.a", "ours"));
    stack(&project, "tools", &[("app", &[applied.clone(), edited.clone()])]).run("apply").exits(0);
    sandbox.admin().apply_as("terraform", &applied.clone().with("data.a", "theirs")).await.unwrap();
    let edit = format!("{}?fieldManager=kubectl-edit", path_of(sandbox, &edited).await);
    sandbox.admin().patch(&edit, &json!({"data": {"a": "drift"}})).await.unwrap();
    project.run("delete -y").exits(0).says("owned by `terraform`");
    assert!(find(sandbox, &applied).await.is_some() && find(sandbox, &edited).await.is_none());
}

async fn a_crd_of_another_is_upgraded_and_never_purged(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    sandbox.admin().apply_as("helm", &crd("Widget")).await.unwrap();
    let newer = crd("Widget").with("spec.names.shortNames", json!(["wd"]));
    project.manifests("chart/crds/own.yaml", &[crd("Gizmo")]);
    stack(&project, "kinds", &[("app", &[newer]), ("chart", &[config_map("app")])]).run("apply").exits(0);
    assert_eq!(find(sandbox, &crd("Widget")).await.unwrap().at("spec.names.shortNames"), &json!(["wd"]));
    assert_writes_nothing(sandbox, || project.run("apply").exits(0).code);
    project.run("delete -y").exits(0);
    project.run("delete -y --purge crds").exits(0).says("owned by `helm`");
    assert!(find(sandbox, &crd("Widget")).await.is_some() && find(sandbox, &crd("Gizmo")).await.is_none());
}

async fn a_release_of_another_chart_is_left_alone(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    project.chart("theirs", &[config_map("precious")]);
    project.tool(Tool::Helm, "install chart ./theirs -n names --create-namespace").exits(0);
    stack(&project, "names", &[("chart", &[config_map("mine")])]);
    assert_writes_nothing(sandbox, || {
        project.run("apply -y").exits(1).says("belongs to an install of the chart `theirs`");
        project.run("delete -y").exits(0).says("nothing to delete");
    });
    project.run("apply -y --adopt").exits(0);
    assert!(find(sandbox, &config_map("names/precious")).await.is_none());

    project.tool(Tool::Helm, "uninstall chart -n names").exits(0);
    project.tool(Tool::Helm, "install chart ./theirs -n names").exits(0);
    Project::on(sandbox).run("delete --name names -y").exits(0);
    assert!(find(sandbox, &config_map("names/precious")).await.is_some());
}

async fn helm_uninstalls_only_what_the_release_owns(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    sandbox.admin().apply_as("kubectl", &namespace("lodger")).await.unwrap();
    stack(&project, "lodger", &[("chart", &[namespace("lodger"), config_map("own")])]).run("apply").exits(0);
    assert_writes_nothing(sandbox, || project.run("apply").exits(0).code);
    project.tool(Tool::Helm, "uninstall chart -n lodger").exits(0);
    assert!(!find(sandbox, &namespace("lodger")).await.unwrap().is_terminating());
}

async fn a_kept_object_is_recreated_only_by_name(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let kept = |argument: &str| [job("once").with(KEEP, "keep").with_pod("containers[0].args", json!([argument]))];
    stack(&project, "kept", &[("app", &kept("1"))]).run("apply").exits(0);
    let before = uid(sandbox, &job("kept/once")).await;
    stack(&project, "kept", &[("app", &kept("2"))]);
    assert_writes_nothing(sandbox, || {
        project.run("apply -y --recreate Job").exits(1).says("protected-object").says("--recreate Job/kept/once");
    });
    project.run("apply --recreate Job/kept/once").exits(0);
    assert_ne!(uid(sandbox, &job("kept/once")).await, before);
}

async fn a_tombstone_passes_the_gate(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let deployed = config_map("default/deployed").with("metadata.labels[kapp.k14s.io/app]", "1");
    let all = [config_map("default/obsolete"), namespace("obsolete"), deployed];
    for object in &all {
        sandbox.admin().apply_as("kubectl", object).await.unwrap();
    }
    let tombstones = all.clone().map(|it| it.with("metadata.annotations[release.openshift.io/delete]", "true"));
    project.manifests("payload/0000_10_all_00_old.yaml", &tombstones);
    project.run("apply -f payload -y").exits(0).says("--purge namespaces").says("owned by kapp");
    assert!(find(sandbox, &all[0]).await.is_none() && !find(sandbox, &all[1]).await.unwrap().is_terminating());
    project.run("apply -f payload --purge namespaces").exits(0);
    assert!(find(sandbox, &all[1]).await.is_none_or(|live| live.is_terminating()));
    assert!(find(sandbox, &all[2]).await.is_some());
}
