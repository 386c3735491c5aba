//! The lock file, signatures, and the sources that are downloaded.

use std::fs;

use bringup_export::checksum;

use crate::harness::Project;
use crate::objects::{With, config_map};
use crate::repository::{publish, serve};

const SIGNED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/signed");
pub(crate) const COMMIT: &str = "git add -A && git -c user.name=a -c user.email=a@example.test commit -qm a";

/// A chart in the folder `app` whose one object tells `words`.
pub(crate) fn app<'a>(project: &'a Project, version: &str, words: &str) -> &'a Project {
    project.chart("app", &[config_map("{{ .Release.Name }}").with("data.says", words)]);
    project.file("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: {version}\n"))
}

fn stack(project: &Project, source: &str) {
    project.file("bringup.yaml", format!("version: 1\ncomponents:\n- {{name: app, {source}}}\n"));
}

#[test]
fn every_command_keeps_to_the_lock_file_until_it_is_updated() {
    let project = Project::offline();
    let url = serve(app(&project, "1.0.0", "first"), "app");
    let environments = "vars: {range: ^1.0.0}\nenvironments: {old: {vars: {range: 1.0.0}}}";
    let write = |environments: &str| {
        let component = format!("{{name: app, helm: {{chart: app, repo: '{url}', version: '${{{{ range }}}}'}}}}");
        project.file("bringup.yaml", format!("version: 1\n{environments}\ncomponents: [{component}]"))
    };
    write(environments).run("render --locked").exits(1).says("stale-lock-file");
    project.run("lock --locked").exits(1).says("missing");
    project.run("lock").exits(0).says("app: added at 1.0.0").says("2 charts");
    let locked = fs::read_to_string(project.path("bringup.lock")).unwrap();
    assert!(locked.contains(&checksum(&fs::read(project.path("served/app-1.0.0.tgz")).unwrap())), "{locked}");

    publish(app(&project, "1.1.0", "second"), "app");
    project.run("render --locked").exits(0).says("first");
    project.run("check --all-envs --locked --strict").exits(0);
    project.run("lock").exits(0).says("up to date");
    project.run("lock --update ap").exits(2).says("did you mean `app`");
    project.run("lock --update --dry-run").exits(0).says("app: 1.0.0 -> 1.1.0");
    assert_eq!(fs::read_to_string(project.path("bringup.lock")).unwrap(), locked);
    project.run("lock --update app").exits(0);
    project.run("render").exits(0).says("second");

    write("vars: {range: ~1.1.0}").run("render").exits(0).says("warning[stale-lock-file]");
    project.run("render --locked").exits(1);
    project.run("lock --locked").exits(1).says("app: removed");
    project.run("lock").exits(0).says("1 chart");

    publish(app(&project, "1.1.0", "swapped"), "app");
    project.run("render").exits(0).says("second");
    let helm = bringup_tools::Tools::quiet().locate(bringup_tools::Tool::Helm).unwrap();
    let mut cold = project.command("render");
    cold.env("BRINGUP_CACHE_DIR", project.path("cache")).env("PATH", helm.with_file_name(""));
    crate::harness::Ran::from(cold.output().unwrap())
        .exits(1)
        .says("digest-mismatch")
        .says("bringup.lock:")
        .never_says("swapped");
    project.run("lock --update").exits(0).says("1.1.0 has other content");
    project.run("render").exits(0).says("swapped");
}

#[test]
fn stack_files_of_one_folder_share_the_lock_file() {
    let project = Project::offline();
    let url = serve(app(&project, "1.0.0", "first"), "app");
    stack(&project, &format!("helm: {{chart: app, repo: '{url}'}}"));
    project.shell("sed 's/chart: app,/chart: app, version: 1.x,/' bringup.yaml > other.yaml", &[]).exits(0);
    for command in ["lock", "lock -f other.yaml", "lock --locked", "render --locked -f other.yaml"] {
        project.run(command).exits(0);
    }
}

#[test]
fn a_chart_from_git_is_locked_to_its_commit() {
    let project = Project::offline();
    app(&project, "1.0.0", "first")
        .shell(&format!("mkdir -p repo/charts; cp -r app repo/charts; cd repo; git init -qb main; {COMMIT}"), &[])
        .exits(0);
    let url = format!("file://{}", project.path("repo").display());
    stack(&project, &format!("helm: {{git: '{url}', ref: main, chart: charts/app}}"));
    project.run("lock").exits(0).says("app: added at 1.0.0 at ");
    app(&project, "1.0.0", "second").shell(&format!("cp -r app repo/charts; cd repo; {COMMIT}"), &[]).exits(0);
    project.run("render --locked").exits(0).says("first");
    project.run("lock").exits(0).says("up to date");
    project.run("lock --update").exits(0).says(" -> ");
    project.run("render").exits(0).says("second");

    project.file("helmfile.yaml", format!("releases: [{{name: a, chart: 'git::{url}@charts/app?ref=main'}}]"));
    project.run("render -f helmfile.yaml").exits(0).says("second");
    for (source, words) in [
        ("ref: none, chart: charts/app", "could not fetch `none`"),
        ("ref: main, chart: charts", "no chart in"),
        ("ref: main, chart: ../x", "inside"),
    ] {
        stack(&project, &format!("helm: {{git: '{url}', {source}}}"));
        project.run("render").exits(1).says(words);
    }
}

#[test]
fn a_manifest_from_a_url_must_have_its_checksum() {
    let project = Project::offline();
    let url = serve(app(&project, "1.0.0", "first"), "app");
    let digest = checksum(
        &fs::read(project.manifests("served/a.yaml", &[config_map("downloaded")]).path("served/a.yaml")).unwrap(),
    );
    for (source, code, words) in [
        (format!("{{url: '{url}/a.yaml', sha256: {digest}}}"), 0, "downloaded"),
        (format!("{{url: '{url}/a.yaml', sha256: '{}'}}", "a".repeat(64)), 1, digest.as_str()),
        (format!("{{url: '{url}/b.yaml', sha256: '{}'}}", "b".repeat(64)), 1, "could not download"),
        (format!("'{url}/a.yaml'"), 1, "needs a checksum"),
    ] {
        stack(&project, &format!("manifests: [{source}]"));
        project.run("render").exits(code).says(words);
    }
}

#[test]
fn a_kustomizations_charts_are_locked_and_stay_out_of_its_folder() {
    let project = Project::offline();
    let url = serve(app(&project, "1.0.0", "{{ .Values.says }}"), "app");
    let chart = format!("{{name: app, repo: '{url}', version: 1.0.0, releaseName: inner, valuesFile: values.yaml}}");
    project
        .file("base/kustomization.yaml", format!("helmCharts: [{chart}]"))
        .file("base/values.yaml", "says: inflated");
    stack(project.file("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: x-"), "kustomize: prod");
    project.run("lock").exits(0).says("1 chart");
    project.run("render --locked").exits(0).says("name: x-inner").says("says: inflated");
    assert!(!project.path("base/charts").exists());
}

#[test]
fn a_chart_that_must_be_signed_is_verified_also_after_it_was_cached() {
    let project = Project::offline();
    let url = serve(app(&project, "2.0.0", "unsigned"), "app");
    project.shell(&format!("cp '{SIGNED}'/* served; helm repo index served"), &[bringup_tools::Tool::Helm]).exits(0);
    for (chart, keyring, code) in [
        (format!("app, repo: '{url}', version: 1.0.0"), "publisher", 0),
        (format!("app, repo: '{url}', version: 1.0.0"), "stranger", 1),
        (format!("app, repo: '{url}', version: 2.0.0"), "publisher", 1),
        ("served/app-1.0.0.tgz".to_owned(), "publisher", 0),
        ("served/app-1.0.0.tgz".to_owned(), "stranger", 1),
    ] {
        stack(&project, &format!("helm: {{chart: {chart}}}"));
        project.run("render").exits(0);
        stack(&project, &format!("helm: {{chart: {chart}, signed: {{keyring: served/{keyring}.gpg}}}}"));
        project.run("render").exits(code).says(if code == 0 { "name: signed" } else { "unverified-signature" });
    }
    stack(&project, "helm: {chart: app, signed: {cosign: {key: a.pub}}}");
    project.run("render").exits(1).says("only charts in a registry");
}
