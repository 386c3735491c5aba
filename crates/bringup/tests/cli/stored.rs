//! What the first release stored still opens.
//!
//! That release's program wrote `tests/stored/first-release/{objects,snapshot}.json`, by `snapshot`,
//! `apply -f stack --env prod`, `apply -f solo --name solo -n first` and
//! `apply -f stack/settings.yaml --name team -n team --state-namespace team`. Never write them anew.

use std::path::Path;

use bringup_model::Json;
use bringup_sandbox::Sandbox;
use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, config_map, crd, object};
use crate::second_day::{assert_writes_nothing, find, path_of, quick_sandbox, uid, written_by};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/first-release");

fn copy_of_files(project: Project) -> Project {
    project.shell(&format!("cp -R '{FOLDER}'/. ."), &[]).exits(0);
    project
}

async fn restore(sandbox: &Sandbox) {
    let text = std::fs::read(Path::new(FOLDER).join("objects.json")).unwrap();
    for stored in serde_json::from_slice::<Vec<Value>>(&text).unwrap() {
        let path = path_of(sandbox, &stored).await;
        sandbox.admin().create(path.rsplit_once('/').unwrap().0, &stored).await.unwrap();
        // Creating it has made the administrator a manager of its fields.
        let managers = json!({"metadata": {"managedFields": stored.at("metadata.managedFields")}});
        sandbox.admin().patch(&path, &managers).await.unwrap();
    }
    sandbox.admin().wait_for(&path_of(sandbox, &crd("Widget")).await, |crd| crd.holds("Established")).await.unwrap();
}

#[test]
fn a_snapshot_of_the_first_release_opens() {
    copy_of_files(Project::offline())
        .run("plan -f stack --env prod --snapshot snapshot.json")
        .exits(0)
        .says("a snapshot");
}

#[tokio::test]
async fn state_of_the_first_release_is_taken_over_by_its_own_run_alone() {
    let sandbox = quick_sandbox().await;
    restore(&sandbox).await;
    let project = copy_of_files(Project::on(&sandbox));
    another_environment_leaves_it_alone(&sandbox, &project).await;
    its_own_environment_rewrites_nothing_and_orphans_nothing(&sandbox, &project).await;
    another_namespace_leaves_it_alone(&sandbox, &project).await;
    another_state_namespace_sees_it_as_foreign(&sandbox, &project);
}

#[tokio::test]
async fn a_stack_that_the_first_release_installed_is_rolled_back() {
    let sandbox = quick_sandbox().await;
    restore(&sandbox).await;
    let project = copy_of_files(Project::on(&sandbox));
    let contents = async || {
        let all = sandbox.admin().list("/api/v1/configmaps").await.unwrap();
        let own = all.iter().filter(|it| it.namespace() == Some("live") && it.name() != "kube-root-ca.crt");
        own.map(|it| json!([it.name(), it["data"], it.at("metadata.labels")])).collect::<Value>()
    };
    let (before, account) = (contents().await, object("v1", "ServiceAccount", "live/extra"));
    project.run("rollback --name training").exits(1).says("no revisions yet");

    project
        .shell(
            "sed -i '/name: extra/d' stack/bringup.yaml; sed -i 's/^version:.*/version: 9.0.0/' stack/chart/Chart.yaml",
            &[],
        )
        .exits(0);
    project.manifests("stack/chart/templates/more.yaml", &[config_map("more")]);
    project.manifests("stack/settings.yaml", &[config_map("settings").with("data.other", "safe")]);
    project.run("apply -f stack --env prod -y").exits(0).says("(revision 2)");
    assert!(contents().await != before && find(&sandbox, &account).await.is_none());

    project.run("history --name training").exits(0).says("found").says("-> 9.0.0");
    project.run("rollback --name training -y").exits(0);
    assert!(contents().await == before && find(&sandbox, &account).await.is_some());
    let project = copy_of_files(Project::on(&sandbox));
    let written = written_by(&sandbox, || project.run("apply -f stack --env prod").exits(0).code);
    // The first release listed a namespace under fewer components.
    assert_eq!(written, ["patch configmaps/bringup.training"]);
}

async fn another_environment_leaves_it_alone(sandbox: &Sandbox, project: &Project) {
    assert_writes_nothing(sandbox, || {
        project.run("delete -f stack --env staging -y").exits(0).says("nothing to delete");
        project.run("delete --name training --env staging -y").exits(1).says("ambiguous-installation");
    });
    let before = uid(sandbox, &config_map("live/app")).await;
    project.run("apply -f stack --env staging -y").exits(0).says("second-installation").never_says("To delete");
    project.run("delete -f stack --env staging -y").exits(0);
    assert!(before.is_some() && uid(sandbox, &config_map("live/app")).await == before);
    assert!(find(sandbox, &config_map("common/common")).await.is_some());
    assert!(find(sandbox, &config_map("trial/app")).await.is_none());
}

async fn its_own_environment_rewrites_nothing_and_orphans_nothing(sandbox: &Sandbox, project: &Project) {
    let apply = || project.run("apply -f stack --env prod -y").exits(0).code;
    assert_eq!(written_by(sandbox, apply), ["patch configmaps/bringup.training"]);
    assert_writes_nothing(sandbox, apply);

    project.shell("grep -v 'name: extra' stack/bringup.yaml > kept; mv kept stack/bringup.yaml", &[]).exits(0);
    project.manifests("stack/settings.yaml", &[config_map("settings").with("data.mode", "safe")]);
    apply();
    assert!(find(sandbox, &object("v1", "ServiceAccount", "live/extra")).await.is_none());
    let written = find(sandbox, &config_map("live/settings")).await.unwrap();
    assert!(written.annotation("bringup/managed").unwrap().contains(r#""stack":"training","environment":"prod""#));

    let written = written_by(sandbox, || project.run("delete --name training --purge crds -y").exits(0).code);
    assert!(written.contains(&"patch serviceaccounts/farewell".to_owned()), "{written:?}");
    for gone in [config_map("live/app"), object("v1", "ServiceAccount", "live/migration"), crd("Widget")] {
        assert!(find(sandbox, &gone).await.is_none(), "{gone}");
    }
}

async fn another_namespace_leaves_it_alone(sandbox: &Sandbox, project: &Project) {
    assert_writes_nothing(sandbox, || {
        project.run("delete --name solo -n second -y").exits(0).says("`--name solo -n first`");
        project.run("apply -f solo --name solo -y").exits(1).says("ambiguous-installation");
    });
    project.run("apply -f solo --name solo -n second -y").exits(0).never_says("To delete");
    let written = written_by(sandbox, || project.run("apply -f solo --name solo -n first").exits(0).code);
    assert_eq!(written, ["patch configmaps/bringup.solo"]);
    project.run("delete --name solo -n first -y").exits(0);
    assert!(find(sandbox, &config_map("first/solo")).await.is_none());
    assert!(find(sandbox, &config_map("second/solo")).await.is_some());
}

fn another_state_namespace_sees_it_as_foreign(sandbox: &Sandbox, project: &Project) {
    project.manifests("mine.yaml", &[config_map("settings").with("data.mode", "mine")]);
    assert_writes_nothing(sandbox, || {
        project.run("apply -f mine.yaml --name mine -n team -y").exits(1).says("of the state namespace `team`");
        project.run("delete -f mine.yaml --name mine -n team -y").exits(0).says("nothing to delete");
    });
}
