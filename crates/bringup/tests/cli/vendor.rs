//! A vendored stack needs nothing outside its folder.

use std::fs;

use bringup_export::checksum;

use crate::encryption::{KEY_FILE, encrypt};
use crate::harness::{Project, Ran};
use crate::locking::{COMMIT, app};
use crate::objects::{With, config_map, deployment};
use crate::repository::serve;

const STACK: &str = "version: 1
name: site
include: ../common/common.yaml
vars: {extra: false}
environments: {lab: , prod: {vars: {extra: true}}}
components:
  - {name: remote, helm: {chart: app, repo: 'URL', version: ^1.0.0, values: secret.yaml}}
  - {name: git, helm: {git: 'GIT', ref: main, chart: .}, enabled: '${{ extra }}'}
  - {name: download, manifests: [{url: 'URL/a.yaml', sha256: DIGEST}]}
  - {name: overlay, kustomize: overlay}
";

#[test]
fn a_vendored_stack_renders_the_same_with_no_server_and_no_cache() {
    let project = Project::offline();
    let url = serve(app(&project, "1.0.0", "{{ .Values.says | default `nothing` }}"), "app");
    project.manifests("served/a.yaml", &[deployment("web")]).manifests("served/b.yaml", &[config_map("base")]);
    project.shell(&format!("cd app; git init -qb main; {COMMIT}"), &[]).exits(0);
    let digest = checksum(&fs::read(project.path("served/a.yaml")).unwrap());
    let text = STACK.replace("URL", &url).replace("GIT", &format!("file://{}", project.path("app").display()));
    encrypt(
        project.file("site/bringup.yaml", text.replace("DIGEST", &digest)),
        "site/secret.yaml",
        "says: hunter22",
        "",
    );
    project
        .file("site/overlay/kustomization.yaml", format!("resources: ['{url}/b.yaml']"))
        .file("site/unused.txt", "a");
    project.file("common/common.yaml", "components: [{name: common, manifests: all}]");
    project.manifests("common/all/a.yaml", &[config_map("helper").with("data.config", "image: busybox:1.36")]);
    let before =
        project.run("render -f site --env prod").exits(0).stdout.replace("example.test/web", "mirror.test/web");

    let vendor = "vendor -f site --out out --mirror mirror.test --programs";
    project.run(&format!("{vendor} --strict")).exits(1).says("the image `busybox:1.36` is not mirrored");
    project.run(vendor).exits(0).never_says("cannot-vendor").says("`bringup verify` runs is not listed");
    let images =
        "docker.io/library/busybox:1.36 mirror.test/library/busybox:1.36\nexample.test/web:1 mirror.test/web:1\n";
    assert_eq!(fs::read_to_string(project.path("out/images.txt")).unwrap(), images);
    project
        .shell(
            "! grep -r hunter22 out && ! test -e out/stack/site/unused.txt && cd out && sha256sum -c bringup.sha256",
            &[],
        )
        .exits(0);

    let site = Project::offline();
    site.file(KEY_FILE, fs::read(project.path(KEY_FILE)).unwrap());
    fs::rename(project.path("out"), site.path("here")).unwrap();
    drop(project);
    let run = |arguments: &str| -> Ran {
        let mut command = site.command(arguments);
        command.env("BRINGUP_CACHE_DIR", site.path("cache")).env("PATH", site.path("here/bin")).output().unwrap().into()
    };
    assert_eq!(run("render -f here --env prod --locked").exits(0).stdout, before);
    run("check -f here --all-envs").exits(0).says("the image `busybox:1.36` is not mirrored (in `lab` and `prod`)");

    site.shell("for chart in here/vendor/*.tgz; do echo >> $chart; done", &[]).exits(0);
    run("render -f here").exits(1).says("digest-mismatch");
}

#[test]
fn the_image_of_verify_is_listed_if_the_stack_names_it() {
    let project = Project::offline();
    let stack =
        "version: 1\nname: a\nverify: {image: 'example.test/torch:1'}\ncomponents: [{name: a, manifests: a.yaml}]";
    project.manifests("a.yaml", &[config_map("a")]).file("bringup.yaml", stack);
    project.run("vendor --out out --mirror mirror.test").exits(0).never_says("is not listed");
    let images = fs::read_to_string(project.path("out/images.txt")).unwrap();
    assert_eq!(images, "example.test/torch:1 mirror.test/torch:1\n");
}
