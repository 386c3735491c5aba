//! Helmfiles, and AICR's bundles and recipes, after `-f` and after `init --from`.

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Json, Source};
use bringup_sandbox::Options;
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::harness::{Project, assert_no_rejected_write, sandbox};
use crate::objects::{config_map, crd, custom};
use crate::repository;

/// A project with the chart `echo`, whose one object holds the values that it got.
fn project() -> Project {
    let project = Project::offline();
    project.file("echo/Chart.yaml", "apiVersion: v2\nname: echo\nversion: 1.0.0\n").file(
        "echo/templates/echo.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n  namespace: {{ .Release.Namespace }}\n\
         data:\n  values: {{ toJson .Values | quote }}\n",
    );
    project
}

/// By `namespace/name`, in the order of the install.
fn echoes(objects: &[Value]) -> Vec<(String, Value)> {
    let echo = |it: &Value| {
        Some((format!("{}/{}", it.namespace()?, it.name()), serde_json::from_str(it.text("data.values")?).ok()?))
    };
    objects.iter().filter_map(echo).collect()
}

fn places(objects: &[Value]) -> Vec<String> {
    echoes(objects).into_iter().map(|(place, _)| place).collect()
}

/// The objects of the input, which the stack file that `init` makes of it in another folder must give as well.
#[track_caller]
fn render(project: &Project, input: &str) -> Vec<Value> {
    let objects = |input| project.run(&format!("render -o json -f {input}")).exits(0).json()[0].items("items").to_vec();
    project.run(&format!("init --force --out kept/bringup.yaml --from {input}")).exits(0);
    assert_eq!(objects(input), objects("kept"));
    objects(input)
}

#[test]
fn a_release_gets_the_values_that_helmfile_gives_it() {
    let project = project();
    project
        .file("site/one.yaml", "list: [{a: 1}, {a: 2}]\nmap: {kept: 1, replaced: 1}\n")
        .file("site/motd", "hi\n")
        .file(
            "site/helmfile.yaml",
            r#"
releases:
  - name: app
    namespace: a
    chart: ../echo
    missingFileHandler: Warn
    values: [one.yaml, absent.yaml, {map: {replaced: 2}, on: yes, text: "${{ x }} {{ y }}"}]
    set:
      - {name: "list[1].b", value: 3}
      - {name: 'labels.example\.com/x', value: "true"}
      - {name: version, value: 1.10}
      - {name: zones, values: [a, 1, "01"]}
      - {name: motd, file: motd}
      - {name: comma, value: "a,b"}
    setString: [{name: build, value: 7}]
"#,
        );
    let helm = bringup_tools::Tools::quiet().locate(Tool::Helm).unwrap();
    let arguments = format!("-f site/helmfile.yaml -q -b {} template --skip-deps", helm.display());
    let printed = Source::new("helmfile", &project.tool(Tool::Helmfile, &arguments).exits(0).stdout);
    let theirs: Vec<_> =
        yaml::documents(&printed, Dialect::Kubernetes).map(|it| it.unwrap().root.into_value()).collect();
    let ours = render(&project, "site");
    let values = |objects: &[Value]| objects.iter().find_map(|it| it.text("data.values").map(str::to_owned)).unwrap();
    assert_eq!(values(&ours), values(&theirs));
    assert!(values(&ours).contains(r#""list":[{"a":1},{"a":2,"b":3}]"#));
}

#[test]
fn nested_files_and_needs_give_the_order_and_an_uninstalled_release_is_left_out() {
    let project = project();
    let release = |name: &str, more: &str| format!("- {{name: {name}, chart: ../echo, {more}}}\n");
    project
        .file("levels/1.yaml", format!("releases:\n{}", release("z", "namespace: one")))
        .file("levels/2.yaml", format!("releases:\n{}", release("z", "namespace: two")))
        .file(
            "top/helmfile.yaml",
            [
                "helmfiles: [../levels/*.yaml]\nreleases:\n".to_owned(),
                release("a", "namespace: top, needs: [other/b, old]"),
                release("b", "namespace: other"),
                "- {name: old, namespace: top, installed: false}\n".to_owned(),
            ]
            .concat(),
        );
    assert_eq!(places(&render(&project, "top/helmfile.yaml")), ["one/z", "two/z", "other/b", "top/a"]);
    project.run("check --strict -f top").exits(0).says("helmfile would uninstall").says("top/helmfile.yaml:5");

    project.file("levels/3.yaml", "helmfiles: [../top/helmfile.yaml]\n");
    project.run("check -f top").exits(1).says("includes itself").says("3.yaml:1");
}

#[test]
fn a_templated_helmfile_is_built_by_helmfile_for_the_chosen_environment() {
    let project = project();
    project.file("site/size.yaml.gotmpl", "size: {{ .Values.size }}\n").file(
        "site/helmfile.yaml.gotmpl",
        "environments:\n  default: {values: [{size: 1, extra: {enabled: false}}]}\n  \
         prod: {values: [{size: 9, extra: {enabled: true}}]}\n---\nreleases:\n\
         - {name: app, namespace: {{ .Environment.Name }}, chart: ../echo, values: [size.yaml.gotmpl]}\n\
         - {name: extra, namespace: a, chart: ../echo, condition: extra.enabled, needs: [{{ .Environment.Name }}/app]}\n",
    );
    assert_eq!(echoes(&render(&project, "site")), [("default/app".into(), json!({"size": 1}))]);
    let expected = [("prod/app".into(), json!({"size": 9})), ("a/extra".into(), json!({}))];
    assert_eq!(echoes(&render(&project, "site --env prod")), expected);
    project.run("check -f site --env absent").exits(1).says("absent");
}

#[test]
fn patches_and_folders_of_manifests_are_carried_over() {
    let project = project();
    project.manifests("plain/a.yaml", &[config_map("plain")]).file(
        "helmfile.yaml",
        "releases:\n- {name: plain, namespace: a, chart: ./plain}\n- name: app\n  namespace: a\n  chart: ./echo\n  \
         strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {merged: x}}]\n  \
         jsonPatches: [{target: {kind: ConfigMap, name: a.*}, patch: [{op: add, path: /data/added, value: z}]}]\n",
    );
    let objects = render(&project, "helmfile.yaml");
    let named = |name| objects.iter().find(|it| it.name() == name).unwrap();
    assert_eq!(named("plain").namespace(), Some("a"));
    assert_eq!(named("app")["data"], json!({"values": "{}", "merged": "x", "added": "z"}));
}

#[test]
fn every_key_that_is_not_carried_over_is_named_at_its_line() {
    let project = project();
    project.file(
        "helmfile.yaml",
        "helmDefaults: {cleanupOnFail: true}\nrepositories: [{name: own, url: http://127.0.0.1:1, password: hunter2}]\nreleases:\n\
         - name: app\n  chart: ./echo\n  postRenderer: ./post\n  hooks: [{command: touch}]\n  namespcae: a\n  \
         values: [{token: 'ref+echo://a'}]\n- {name: b, chart: ./echo, kubeContext: east}\n\
         - {name: c, chart: ./echo, kubeContext: west}\n",
    );
    let ran = project.run("check -f helmfile.yaml");
    ran.exits(1).says("doesn't use `cleanupOnFail`").says("ignores `password`").never_says("hunter2");
    for (words, line) in
        [("`postRenderer`", 6), ("`hooks`", 7), ("did you mean `namespace`", 8), ("`ref+`", 9), ("clusters", 11)]
    {
        ran.says(words).says(&format!("helmfile.yaml:{line}"));
    }
    project.run("init --from helmfile.yaml").exits(1);
    let written = std::fs::read_to_string(project.path("bringup.yaml")).unwrap();
    assert!(
        written.contains("# Not carried over: bringup doesn't support `postRenderer` (helmfile.yaml:6)"),
        "{written}"
    );

    for (text, complaint) in [
        ("releases:\n- {name: a, chart: ./echo, needs: [b]}\n", "no release `b`"),
        ("releases:\n- {name: a}\n", "`chart` is missing"),
        ("releases:\n- {name: a, chart: ./echo, namespace: A}\n", "invalid-import"),
        ("releases:\n- {name: a, chart: ./echo, version: {{ env \"V\" }}}\n", ".gotmpl"),
        ("releases: []\n", "nothing to install"),
    ] {
        project.file("helmfile.yaml", text).run("check -f helmfile.yaml").exits(1).says(complaint);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_helmfile_whose_needs_is_backwards_installs_all_the_same() {
    let sandbox = sandbox(Options::default()).await;
    let project = Project::on(&sandbox);
    project.chart("kinds", &[crd("Widget"), config_map("rest")]).chart("user", &[custom("Widget", "one")]).file(
        "helmfile.yaml",
        "releases:\n- {name: user, namespace: a, chart: ./user}\n- {name: kinds, namespace: a, chart: ./kinds, needs: [user]}\n",
    );
    project.run("check --strict -f helmfile.yaml").exits(1).says("contradicted-needs").says("helmfile.yaml:3");
    project.run("apply --yes -f helmfile.yaml").exits(0);
    assert_no_rejected_write(&sandbox);
    project.tool(Tool::Helm, "list -n a --deployed").says("kinds").says("user");
}

/// `b` needs `z`, and has manifests beside its chart.
fn recipe(url: &str) -> String {
    format!(
        "kind: RecipeResult\napiVersion: aicr.nvidia.com/v1alpha1\nconstraints:\n- {{name: K8s.server.version, value: '>= 1.30'}}\n\
         componentRefs:\n- name: b\n  namespace: one\n  type: Helm\n  chart: alias/echo\n  source: {url}\n  version: 1.0.0\n  \
         valuesFile: components/b/values-eks.yaml\n  overrides: {{third: 3}}\n  dependencyRefs: [z]\n  \
         manifestFiles: [components/b/manifests/extra.yaml]\n\
         - {{name: z, namespace: two, type: Helm, chart: echo, source: '{url}', version: 1.0.0}}\ndeploymentOrder: [z, b]\n"
    )
}

const HOOKED: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\n  \
                      annotations: {helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-succeeded}\n";

#[test]
fn a_recipe_takes_its_layered_values_and_its_templates_from_the_data_folder() {
    let project = project();
    project
        .file("mine/recipe.yaml", recipe(&repository::serve(&project, "echo")))
        .file("aicr/recipes/components/b/values.yaml", "{first: 1, second: 1, third: 1}")
        .file("aicr/recipes/components/b/values-eks.yaml", "{second: 2, third: 2}")
        .file(
            "aicr/recipes/components/b/manifests/extra.yaml",
            format!("{HOOKED}data:\n  seen: {{{{ .Release.Namespace }}}}-{{{{ (index .Values \"b\").second }}}}\n"),
        );
    project.run("check -f mine/recipe.yaml").exits(2).says("--recipe-data").says("mine/recipe.yaml:12");

    let objects = render(&project, "mine/recipe.yaml --recipe-data aicr");
    let expected = [("two/z".into(), json!({})), ("one/b".into(), json!({"first": 1, "second": 2, "third": 3}))];
    assert_eq!(echoes(&objects), expected);
    let extra = objects.iter().find(|it| it.name() == "extra").unwrap();
    assert_eq!((extra.text("data.seen"), extra.annotation("helm.sh/hook")), (Some("one-2"), None));
    assert!(std::fs::read_to_string(project.path("kept/bringup.yaml")).unwrap().contains(r#"kubernetes: ">= 1.30""#));

    std::fs::rename(project.path("mine"), project.path("aicr/examples")).unwrap();
    project.file("aicr/recipes/registry.yaml", "").run("check -f aicr/examples/recipe.yaml").exits(0);
}

#[test]
fn both_layouts_of_a_bundle_are_read_and_no_script_is_run() {
    let project = project();
    let url = repository::serve(&project, "echo");
    let script =
        |namespace| format!("touch ran\nhelm upgrade --install x \\\n  --namespace {namespace} --create-namespace\n");
    project.file("old/recipe.yaml", recipe(&url)).file("old/deploy.sh", "touch ran").file("old/z/values.yaml", "{}");
    project.file("old/b/values.yaml", "final: 1").file("old/b/manifests/extra.yaml", HOOKED);
    let objects = render(&project, "old");
    assert_eq!(echoes(&objects), [("two/z".into(), json!({})), ("one/b".into(), json!({"final": 1}))]);
    assert_eq!(objects.iter().find(|it| it.name() == "extra").unwrap().annotation("helm.sh/hook"), None);

    for (folder, namespace) in [("new/001-z", "two"), ("new/002-b", "one")] {
        project.file(&format!("{folder}/upstream.env"), format!("CHART='echo'\nREPO='{url}'\nVERSION='1.0.0'\n"));
        project.file(&format!("{folder}/install.sh"), script(namespace));
    }
    project.file("new/002-b/values.yaml", "{a: 1, b: 1}").file("new/002-b/cluster-values.yaml", "b: 2");
    std::fs::rename(project.path("echo"), project.path("new/003-b-post")).unwrap();
    project.file("new/003-b-post/install.sh", script("one"));
    let expected = [("two/z", json!({})), ("one/b", json!({"a": 1, "b": 2})), ("one/b-post", json!({}))];
    let expected = expected.map(|(place, values)| (place.to_owned(), values));
    assert_eq!(echoes(&render(&project, "new")), expected);
    project.file("new/recipe.yaml", recipe(&url));
    assert_eq!(echoes(&render(&project, "new/recipe.yaml")), expected);
    assert!(!project.path("ran").exists());
}

#[test]
fn a_helmfiles_lock_decides_the_version() {
    let project = Project::offline();
    for version in ["1.0.0", "1.0.5", "1.0.9"] {
        project.chart(version, &[config_map("version-{{ .Chart.Version }}")]);
        project.file(&format!("{version}/Chart.yaml"), format!("{{apiVersion: v2, name: app, version: {version}}}"));
    }
    let url = repository::serve(&project, "1.0.0 1.0.5 1.0.9");
    let state = format!(
        "repositories: [{{name: own, url: '{url}'}}]\nreleases: [{{name: a, chart: own/app, version: ~1.0}}]\n"
    );
    let lock =
        |version| format!("version: 1.0.0\ndependencies: [{{name: app, repository: '{url}', version: {version}}}]");
    project.file("site/apps.yaml", &state).file("helmfile.yaml", "helmfiles: [site/apps.yaml]");
    project.run("render -f site/apps.yaml").exits(0).says("version-1.0.9");
    project.file("site/apps.lock", lock("1.0.0")).run("render -f site/apps.yaml").exits(0).says("version-1.0.0");
    project.run("render -f helmfile.yaml").exits(0).says("version-1.0.0");
    project.file("site/apps.yaml", format!("{state}lockFilePath: prod.lock")).file("site/prod.lock", lock("1.0.5"));
    project.run("render -f site/apps.yaml").exits(0).says("version-1.0.5").never_says("ignored-key");
    project.file("site/prod.lock", lock("2.0.0")).run("render -f site/apps.yaml").exits(1).says("helmfile deps");
}
