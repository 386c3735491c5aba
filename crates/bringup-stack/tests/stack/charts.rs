use bringup_model::{HookEvent, Json, Role};
use bringup_stack::{Inputs, RenderContext};
use serde_json::json;

use crate::project::{Home, Project, config_map, crd, data, load, names, object, open};

const ONE_CHART: &str = "components:\n- {name: app, helm: {chart: app}}";

#[test]
fn a_chart_gives_objects_that_know_their_roles_templates_and_values() {
    let template = config_map(
        "{{ .Release.Name }}",
        "image: {{ .Values.image.name }}\nall: {{ toJson .Values | quote }}\n\
         release: {{ .Release.Namespace }} {{ .Release.IsUpgrade }} {{ .Capabilities.KubeVersion.Minor }}",
    );
    let hook = |name, events| {
        format!(
            "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, annotations: {{helm.sh/hook: '{events}'}}}}}}\n"
        )
    };
    let project = Project::new(
        "
vars: {gpus: 8}
components:
- name: app
  namespace: demo
  helm:
    chart: app
    release: main
    values: [values.yaml, more.yaml.j2, {dropped: null, image: {tag: 'no'}, sub: {enabled: true}}]
",
    )
    .chart("app", &template)
    .file("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\nappVersion: 2\ndependencies: [{name: inner, version: 1.0.0, alias: sub}]")
    .file("app/values.yaml", "dropped: 1\nkept: 1\n")
    .file("app/templates/hooks.yaml", hook("hook", "pre-install,post-delete") + &hook("old", "crd-install"))
    .file("app/crds/all.yaml", format!("---\n# Source: other/templates/a.yaml\n{}---\n# Source: other/templates/b.yaml\n{}", crd("A"), crd("B")))
    .file("app/.helmignore", "*.bak")
    .file("app/notes.bak", "")
    .chart("app/charts/inner", &config_map("inner", "a: b"))
    .file("values.yaml", "image:\n  name: registry.example/app\n")
    .file("more.yaml.j2", "gpus: {{ gpus }}");
    let mut loader = project.open();
    assert_eq!(loader.releases("default"), [("demo".to_owned(), "main".to_owned())]);
    let releases = loader.releases("default").into_iter().map(|it| (it, crate::project::upgrade(2))).collect();
    let stack = loader
        .load(&RenderContext { releases, kube_version: "v1.31.4-gke.1245000".into(), ..RenderContext::default() })
        .unwrap();

    assert_eq!(names(&stack), ["as.example.com", "bs.example.com", "inner", "main", "hook"]);
    assert_eq!(data(&stack, "main")["release"], "demo true 31");
    let seen: serde_json::Value = serde_json::from_str(data(&stack, "main").text_or_empty("all")).unwrap();
    assert_eq!(
        json!([seen["image"], seen["gpus"], seen["kept"], seen["dropped"]]),
        json!([{"name": "registry.example/app", "tag": "no"}, 8, 1, null])
    );
    assert_eq!(object(&stack, "bs.example.com").role, Role::ChartCrd);
    assert_eq!(object(&stack, "hook").hook().unwrap().events, [HookEvent::PreInstall, HookEvent::PostDelete]);
    assert_eq!(
        project.tell(&stack.findings),
        [
            "unknown-hook-event bringup.yaml:7: Helm drops the chart's objects whose hook is `crd-install` (name an event that Helm has, such as `pre-install`; a CRD belongs in the chart's `crds/`)"
        ]
    );

    assert_eq!(project.places(object(&stack, "main"), "data.image"), "app/templates/all.yaml:6 values.yaml:2");
    assert_eq!(project.places(object(&stack, "inner"), "data.a"), "app/charts/inner/templates/all.yaml:6");
    assert_eq!(project.places(object(&stack, "bs.example.com"), "kind"), "app/crds/all.yaml:16");

    let release = stack.components[0].release.as_ref().unwrap();
    assert_eq!((&release.metadata["appVersion"], &release.default_values["dropped"]), (&json!("2"), &json!(1)));
    assert_eq!(release.values.get("dropped"), Some(&json!(null)));
    assert!(
        release.files.contains_key("templates/all.yaml")
            && !release.files.keys().any(|it| it.contains("inner") || it.contains("bak"))
    );
}

#[test]
fn a_lone_chart_is_released_under_the_given_name_or_its_own() {
    let project = Project::empty().chart("app", &config_map("{{ .Release.Name }}.{{ .Release.Namespace }}", ""));
    let archive = project.archive("app");
    let project = project.file("app-1.0.0.tgz", archive);
    assert_eq!(names(&load(project.inputs(&["app-1.0.0.tgz"])).unwrap()), ["app.default"]);
    let inputs = Inputs { name: Some("mine".into()), namespace: Some("demo".into()), ..project.inputs(&["app"]) };
    assert_eq!(names(&load(inputs).unwrap()), ["mine.demo"]);
}

#[test]
fn charts_see_the_kinds_that_the_stack_adds_and_only_those_that_ask_are_rendered_again() {
    Home::run(|home| {
        let when = |api: &str, text: &str| {
            format!("{{{{ if .Capabilities.APIVersions.Has \"example.com/{api}\" }}}}\n---\n{text}{{{{ end }}}}\n")
        };
        let components = ["last", "middle", "first", "unconcerned"]
            .map(|name| format!("- {{name: {name}, helm: {{chart: {name}}}}}\n"));
        let operator = "- {name: operator, operator: {package: p, source: s}, provides: example.com/v2/Late}\n";
        let unless_present = format!(
            "{{{{ if not (.Capabilities.APIVersions.Has \"example.com/v1/Own\") }}}}\n{}{{{{ end }}}}\n",
            crd("Own")
        );
        let project = Project::new(&format!("components:\n{}{operator}", components.concat()))
            .chart(
                "last",
                &(when("v1/Second", &config_map("sees-second", "")) + &when("v2/Late", &config_map("sees-late", ""))),
            )
            .chart("middle", &when("v1/First", &crd("Second")))
            .file(
                "middle/templates/needs.yaml",
                r#"{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "no API" }}{{ end }}"#,
            )
            .chart("first", &unless_present)
            .file("first/crds/first.yaml", crd("First"))
            .chart("unconcerned", &when("v1/Never", &config_map("never", "")));
        let stack = project.load();
        assert_eq!(
            names(&stack),
            ["sees-second", "sees-late", "seconds.example.com", "firsts.example.com", "owns.example.com", "p"]
        );
        let calls = home.calls("template");
        let renders = ["last", "middle", "first", "unconcerned"]
            .map(|name| calls.iter().filter(|call| call.contains(&format!(" {name} "))).count());
        assert_eq!(renders, [2, 2, 1, 1]);
    });
}

#[test]
fn a_failing_chart_gives_one_finding_at_its_line() {
    let helpers = "{{ define \"deep\" }}\n{{ .Values.a.b }}{{ end }}";
    for (entries, expected) in [
        (
            "a: {{ required \"set the driver\" .Values.driver }}",
            "render-failed app/templates/all.yaml:6: the chart `app` does not render: set the driver",
        ),
        (
            "a: {{ nope }}",
            "render-failed app/templates/all.yaml:6: the chart `app` does not render: function \"nope\" not defined",
        ),
        (
            "a: {{ include \"deep\" . }}",
            "render-failed app/templates/_helpers.tpl:2 app/templates/all.yaml:6: the chart `app` does not render: nil pointer",
        ),
        ("{{- /* two\nlines */}}\nfine: 1\nbroken: {{ \"a: b\" }}", "invalid-yaml app/templates/all.yaml:9"),
    ] {
        let error = Project::new(ONE_CHART)
            .chart("app", &config_map("a", entries))
            .file("app/templates/_helpers.tpl", helpers)
            .error();
        assert!(error.starts_with(expected), "{error}");
    }
    let project =
        Project::new(ONE_CHART).chart("app", "").file("app/values.schema.json", r#"{"required": ["driver"]}"#);
    assert!(project.error().starts_with("render-failed bringup.yaml:3"));
    assert!(format!("{:?}", load(project.inputs(&[""])).unwrap_err()).contains("driver"));
}

#[test]
fn a_secret_reaches_helm_and_nothing_else() {
    Home::run(|home| {
        let project = Project::new(
            "
vars: {password: {secret: {command: [cat, password.txt]}}}
components: [{name: app, helm: {chart: app, values: {password: '${{ password }}'}}}]",
        )
        .file("password.txt", "hunter2")
        .chart("app", &config_map("a", "password: {{ .Values.password }}"));
        assert_eq!(data(&project.load(), "a")["password"], "hunter2");
        assert!(!home.calls("").concat().contains("hunter2") && !home.folder().join("renders").exists());

        let project = project.chart("app", "{{ fail .Values.password }}");
        assert!(project.error().contains("does not render: *** ("));
        let project = project.chart("app", "a: 1\n{{ .Values.password }}: b: c");
        let error = load(project.inputs(&[""])).unwrap_err();
        assert!(error.findings()[0].labels.iter().all(|label| !label.span.source.text.contains("hunter2")));
    });
}

#[test]
fn what_is_not_the_chart_asked_for_is_refused() {
    let project = Project::new("components:\n- {name: a, helm: {chart: app, version: 2.0.0}}").chart("app", "");
    assert!(project.error().contains("has version `1.0.0`, not `2.0.0`"));
    let project =
        Project::new("components:\n- {name: a, helm: {chart: app}}\n- {name: b, helm: {chart: app, release: a}}");
    assert!(project.error().contains("two components are the release `a`"));
    let project = Project::new("components: [{name: a, helm: {chart: a, repo: 'https://me:hunter2@charts.example'}}]");
    assert!(project.error().starts_with("invalid-stack-file: `repo` must not hold a password"));

    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..12].copy_from_slice(b"app/../../up");
    header.set_size(0);
    header.set_cksum();
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    archive.append(&header, &[][..]).unwrap();
    let project =
        Project::empty().file("up.tgz", archive.into_inner().unwrap().finish().unwrap()).file("text.tgz", "text");
    assert!(open(project.inputs(&["up.tgz"])).err().unwrap().to_string().contains("leads out of the chart"));
    assert!(open(project.inputs(&["text.tgz"])).err().unwrap().to_string().contains("could not read"));
}

#[test]
fn a_charts_name_is_never_taken_for_a_flag_of_helm() {
    let project = Project::empty()
        .chart("app", &config_map("app", ""))
        .file("app/Chart.yaml", "apiVersion: v2\nname: --no-hooks\nversion: 1.0.0\n");
    let error = crate::project::load(project.inputs(&["app"])).unwrap_err().to_string();
    assert!(error.contains("invalid release name"), "{error}");
}

#[test]
fn a_password_in_a_charts_url_is_refused_and_not_repeated() {
    let inputs =
        bringup_stack::Inputs { paths: vec!["oci://me:hunter2@registry.invalid/app".into()], ..Default::default() };
    let error = crate::project::open(inputs).err().unwrap().to_string();
    assert!(error.contains("must not hold a password") && !error.contains("hunter2"), "{error}");
}
