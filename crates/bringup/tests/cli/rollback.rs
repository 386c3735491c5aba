//! `history`, `rollback` and `--rollback-on-failure`.

use bringup_model::Json;
use bringup_sandbox::{Behaviour, Options, Sandbox};
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::encryption::{DATA_ONLY, encrypt};
use crate::harness::{Project, assert_no_rejected_write, sandbox};
use crate::objects::{With, config_map, crd, custom, deployment, hook, job, object};
use crate::second_day::{assert_in_order, assert_writes_nothing, find, quick, stack, written_by};

const MISSING: &str = "example.test/web:missing";

pub(crate) async fn sandbox_with_a_missing_image() -> Sandbox {
    sandbox(Options { images: [(MISSING.to_owned(), Behaviour::NotFound)].into(), ..quick() }).await
}

/// A chart with hooks, manifests and an encrypted Secret, all of which differ by the version.
pub(crate) fn write_version(project: &Project, name: &str, version: &str) {
    let web = deployment("web").with_pod("containers[0].image", format!("example.test/web:{version}"));
    let hooks = ["pre-upgrade", "pre-rollback", "post-rollback"].map(|event| hook(job(event), event));
    let settings = config_map("settings").with("data", json!({"version": version, format!("only-{version}"): "yes"}));
    stack(
        project,
        name,
        &[
            ("chart", &[&[web], &hooks[..]].concat()),
            ("plain", &[settings, config_map(&format!("of-{version}"))]),
            ("secret", &[]),
        ],
    );
    let secret = object("v1", "Secret", "login").with("stringData.password", format!("hunter-{version}-{version}"));
    encrypt(project, "secret.yaml", bringup_model::yaml::emit(&secret), DATA_ONLY);
}

/// What [`write_version`] has made differ, as the cluster has it.
pub(crate) async fn live_version(sandbox: &Sandbox, name: &str) -> Value {
    let live = async |object: Value| find(sandbox, &object.with("metadata.namespace", name)).await.unwrap();
    let maps = sandbox.admin().list(&format!("/api/v1/namespaces/{name}/configmaps")).await.unwrap();
    json!([
        live(deployment("web")).await.at("spec.template.spec.containers")[0]["image"],
        live(config_map("settings")).await["data"],
        live(object("v1", "Secret", "login")).await["data"],
        maps.iter().map(Json::name).filter(|it| it.starts_with("of-")).collect::<Vec<_>>(),
    ])
}

pub(crate) fn helm_history(project: &Project, namespace: &str) -> Vec<String> {
    let history = project.tool(Tool::Helm, &format!("history chart -n {namespace} -o json")).exits(0).json().remove(0);
    history
        .items("")
        .iter()
        .map(|it| format!("{}: {}", it.text_or_empty("status"), it.text_or_empty("description")))
        .collect()
}

fn revisions(project: &Project, name: &str) -> Vec<String> {
    let history = project.run(&format!("history --name {name} -o json")).exits(0).json().remove(0);
    let line = |it: &Value| format!("{} {} {}", it["number"], it.text_or_empty("action"), it.text_or_empty("status"));
    history.items("revisions").iter().map(line).collect()
}

#[tokio::test]
async fn a_stack_goes_back_without_its_files() {
    let sandbox = sandbox_with_a_missing_image().await;
    a_failed_upgrade_is_rolled_back(&sandbox).await;
    a_failed_apply_rolls_itself_back(&sandbox).await;
    an_atomic_release_of_a_helmfile_goes_back_alone(&sandbox).await;
    assert_no_rejected_write(&sandbox);
    a_crd_loses_nothing_and_what_was_adopted_stays(&sandbox).await;
    a_large_stack_keeps_ten_revisions_until_it_is_deleted(&sandbox).await;
}

async fn a_failed_upgrade_is_rolled_back(sandbox: &Sandbox) {
    let (project, bare) = (Project::on(sandbox), Project::on(sandbox));
    write_version(&project, "one", "1");
    project.run("apply").exits(0).says("(revision 1)");
    bare.run("rollback --name one").exits(1).says("no-such-revision");
    let good = live_version(sandbox, "one").await;
    write_version(&project, "one", "missing");
    project.run("apply -y").exits(1).says("(revision 2)");

    assert_writes_nothing(sandbox, || {
        bare.run("rollback --name one --dry-run --full")
            .exits(0)
            .says("back to revision 1")
            .says("missing -> 1")
            .never_says("hunter");
        bare.run("rollback --name one").exits(2).says("ConfigMap one/of-missing").says("--yes");
    });
    let written = written_by(sandbox, || {
        bare.run("rollback --name one -y").exits(0).says("upgrade hooks").never_says("hunter").code
    });
    assert_in_order(&written, &["patch jobs/pre-rollback", "patch deployments/web", "patch jobs/post-rollback"]);
    assert!(!written.contains(&"patch jobs/pre-upgrade".to_owned()));
    assert_eq!(live_version(sandbox, "one").await, good);
    assert_eq!(revisions(&bare, "one"), ["1 apply succeeded", "2 apply failed", "3 rollback succeeded"]);
    let helms =
        ["superseded: Install complete (by bringup)", "failed: Upgrade failed (by bringup)", "deployed: Rollback to 1"];
    assert_eq!(helm_history(&bare, "one"), helms);

    write_version(&project, "one", "1");
    assert_writes_nothing(sandbox, || {
        bare.run("rollback --name one").exits(0).says("already");
        project.run("apply").exits(0);
    });
    let maps = sandbox.admin().list("/api/v1/namespaces/bringup-system/configmaps").await.unwrap();
    assert_eq!(
        maps.iter().map(Json::name).filter(|it| it.starts_with("bringup.")).collect::<Vec<_>>(),
        ["bringup.one"]
    );

    write_version(&project, "one", "2");
    project.run("apply -y").exits(0);
    bare.run("rollback --name one --only plain -y").exits(0);
    let mixed = live_version(sandbox, "one").await;
    assert_eq!((&mixed[0], &mixed[1], &mixed[3]), (&json!("example.test/web:2"), &good[1], &good[3]));
    bare.run("rollback --name one --to 9").exits(1).says("no revision 9");
    bare.run("rollback --name one --to 3 -y").exits(0);
    assert_eq!(live_version(sandbox, "one").await, good);
    bare.run("history --name one").exits(0).says("rollback to 3");
}

async fn a_failed_apply_rolls_itself_back(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    write_version(&project, "two", "missing");
    project.run("apply --rollback-on-failure").exits(1).says("none to go back to");
    write_version(&project, "two", "1");
    project.run("apply -y --rollback-on-failure").exits(0);
    let good = live_version(sandbox, "two").await;
    write_version(&project, "two", "missing");
    let events = project.run("apply -y --rollback-on-failure -o json").exits(1).json();
    let ends =
        events.iter().filter(|it| it.has("exitCode")).map(|it| json!([it["event"], it["exitCode"], it["revision"]]));
    assert_eq!(ends.collect::<Value>(), json!([["finished", 1, 3], ["rolled-back", 0, 4]]));
    assert_eq!(live_version(sandbox, "two").await, good);
}

async fn an_atomic_release_of_a_helmfile_goes_back_alone(sandbox: &Sandbox) {
    for (namespace, flags) in [("unnamed", ""), ("named", "--name named")] {
        let project = Project::on(sandbox);
        let release = |name, more| format!("- {{name: {name}, namespace: {namespace}, chart: ./{name}{more}}}\n");
        project.file(
            "helmfile.yaml",
            format!("releases:\n{}{}", release("chart", ", atomic: true"), release("other", "")),
        );
        project.chart("chart", &[deployment("web")]).chart("other", &[config_map("other")]);
        project.tool(Tool::Helm, &format!("install chart ./chart -n {namespace} --create-namespace")).exits(0);
        project.chart("chart", &[deployment("web").with_pod("containers[0].image", MISSING)]);
        project.run(&format!("apply -f helmfile.yaml {flags}")).exits(1).says("Rolled back");
        assert_eq!(helm_history(&project, namespace).last().unwrap(), "deployed: Rollback to 1");
        let web = find(sandbox, &deployment(&format!("{namespace}/web"))).await.unwrap();
        assert_eq!(web.at("spec.template.spec.containers")[0]["image"], "example.test/web:1");
        assert!(find(sandbox, &config_map(&format!("{namespace}/other"))).await.is_some());
    }
}

async fn a_crd_loses_nothing_and_what_was_adopted_stays(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let with_fields = |kind, names: &[&str]| {
        let fields: Value = names.iter().map(|name| (*name, json!({"type": "string"}))).collect();
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
        crd(kind).with("spec.versions[0].schema.openAPIV3Schema", schema)
    };
    project.manifests(
        "theirs.yaml",
        &[object("v1", "Namespace", "three"), config_map("three/theirs").with("data.a", "b")],
    );
    project.tool(Tool::Kubectl, "create -f theirs.yaml").exits(0);
    // Creation times are whole seconds.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    stack(&project, "three", &[("chart", &[with_fields("Widget", &["a"]), with_fields("Gadget", &["a", "b"])])])
        .run("apply")
        .exits(0);
    // This one is younger than the revision.
    project
        .manifests("theirs.yaml", &[config_map("three/recent")])
        .tool(Tool::Kubectl, "create -f theirs.yaml")
        .exits(0);
    let newer = [with_fields("Widget", &["a", "b"]), with_fields("Gadget", &["a"])];
    let plain = [config_map("theirs").with("data.a", "c"), config_map("recent").with("data.a", "c"), config_map("own")];
    stack(&project, "three", &[("chart", &newer), ("plain", &plain)]).run("apply --adopt").exits(0);
    assert_writes_nothing(sandbox, || project.run("apply").exits(0).code);
    project.manifests("widget.yaml", &[custom("Widget", "three/kept").with("spec.b", "data")]);
    project.tool(Tool::Kubectl, "create -f widget.yaml").exits(0);

    project
        .run("rollback -y")
        .exits(0)
        .says("widgets.example.test is not rolled back, since it would lose `spec.b`")
        .says("adopted");
    assert_eq!(find(sandbox, &custom("Widget", "three/kept")).await.unwrap().at("spec.b"), "data");
    assert!(find(sandbox, &crd("Gadget")).await.unwrap()["spec"].to_string().contains("\"b\""));
    for (name, stays) in [("theirs", true), ("recent", true), ("own", false)] {
        assert_eq!(find(sandbox, &config_map(&format!("three/{name}"))).await.is_some(), stays, "{name}");
    }
    assert_writes_nothing(sandbox, || project.run("rollback").exits(0).code);
}

async fn a_large_stack_keeps_ten_revisions_until_it_is_deleted(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let mut dice = crate::dice::Dice(1);
    let mut noise =
        || (0..700_000).map(|_| char::from(b'!' + u8::try_from(dice.below(90)).unwrap())).collect::<String>();
    let large: Vec<_> = (0..4).map(|number| config_map(&format!("large-{number}")).with("data.a", noise())).collect();
    let secrets = async || {
        let all = sandbox.admin().list("/api/v1/namespaces/bringup-system/secrets").await.unwrap();
        all.iter().filter(|it| it.name().starts_with("bringup.four.")).count()
    };
    stack(&project, "four", &[("large", &large), ("small", &[config_map("small")])]).run("apply").exits(0);
    assert_eq!(secrets().await, 1 + 3 + 1 + 1);
    project.run("delete --only large -y").exits(0);
    project.run("rollback").exits(0).says("4 created");
    assert_eq!(find(sandbox, &config_map("four/large-3")).await.unwrap()["data"], large[3]["data"]);
    project.run("delete --only large -y").exits(0);
    for number in 0..10 {
        stack(&project, "four", &[("small", &[config_map("small").with("data.a", number.to_string())])])
            .run("apply")
            .exits(0);
    }
    assert_eq!((revisions(&project, "four").len(), secrets().await), (10, 10 + 10 + 1));
    project.run("delete -y").exits(0);
    assert_eq!(secrets().await, 0);
}
