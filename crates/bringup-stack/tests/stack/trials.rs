//! What shows only when a chart is rendered in more than one way.

use bringup_model::{Apis, Severity};
use bringup_stack::RenderContext;
use serde_json::json;

use crate::project::{Project, config_map, data};

const DEFAULTS: &str =
    "replicas: 1\nworker: {tolerations: [], image: a}\nlabels: {}\nlimits: {cpu: 1}\nextra: {enabled: false}\n";
const ENTRIES: &str = "a: {{ toJson (list .Values.replicas .Values.worker.tolerations .Values.worker.image) | quote }}
b: {{ toJson (list .Values.labels .Values.limits .Values.undocumented) | quote }}
{{- with .Values.worker }}
c: {{ .mode | default \"fast\" }}
{{- end }}
d: {{ index .Values \"by-index\" | quote }}";

fn project(values: &str, entries: &str) -> Project {
    Project::new("components: [{name: app, helm: {chart: app, values: [values.yaml]}}]")
        .file("values.yaml", values)
        .chart("app", &config_map("a", entries))
        .file("app/values.yaml", DEFAULTS)
}

fn told(project: &Project) -> Vec<String> {
    project.tell(&project.load().findings)
}

#[test]
fn a_value_that_the_chart_ignores_is_named_with_the_likely_one() {
    let values = "by-index: x\nreplics: 3\ntolerations: [{operator: Exists}]\nworker:\n  colour: red\n";
    assert_eq!(
        told(&project(values, ENTRIES)),
        [
            "ignored-value values.yaml:2: the chart `app` ignores the value `replics` (did you mean `replicas`?)",
            "ignored-value values.yaml:3: the chart `app` ignores the value `tolerations` (the chart has `worker.tolerations`)",
            "ignored-value values.yaml:5: the chart `app` ignores the value `worker.colour` (remove it, or look for its \
             name in this version's `values.yaml`)",
        ]
    );
}

#[test]
fn a_key_that_the_defaults_lack_is_no_proof() {
    let values = "undocumented: 1\nlabels: {team: a}\nlimits: {nvidia.com/gpu: 8}\nworker: {mode: fast}\n\
                  extra: {port: 1}\nglobal: {mirror: a}\nx-anchors: {a: 1}\nunset: null\n";
    assert_eq!(told(&project(values, ENTRIES)), [""; 0]);
}

#[test]
fn a_subchart_gets_its_values_under_its_alias() {
    let metadata =
        "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: inner, version: 1.0.0, alias: db}]\n";
    let project = project("db: {size: 2, hidden: 3}\ninner: {size: 2}\n", ENTRIES)
        .file("app/Chart.yaml", metadata)
        .chart("app/charts/inner", &config_map("inner", "a: '{{ .Values.size }}{{ .Values.hidden }}'"))
        .file("app/charts/inner/values.yaml", "size: 1\n");
    let [only] = <[String; 1]>::try_from(told(&project)).unwrap();
    assert!(only.starts_with("ignored-value values.yaml:2: the chart `app` ignores the value `inner`"), "{only}");
}

#[test]
fn a_random_field_is_told_once_it_would_be_replaced_and_hides_no_ignored_value() {
    let project = project("replics: 3\n", "password: {{ randAlpha 16 }}");
    let verdicts = |project: &Project, target: &RenderContext| -> Vec<_> {
        project.open().load(target).unwrap().findings.iter().map(|it| (it.rule.name, it.severity)).collect()
    };
    let mut target = RenderContext::default();
    assert_eq!(
        verdicts(&project, &target),
        [("ignored-value", Severity::Warning), ("unstable-render", Severity::Note)]
    );
    assert!(told(&project)[1].contains("`data.password` of ConfigMap a is different each time"));
    target.releases.insert(("default".to_owned(), "app".to_owned()), crate::project::upgrade(2));
    assert_eq!(verdicts(&project, &target)[1], ("unstable-render", Severity::Warning));

    let kept =
        "password: {{ dig \"data\" \"password\" (randAlpha 16) (lookup \"v1\" \"ConfigMap\" \"default\" \"a\") }}";
    let project = self::project("", kept);
    assert_eq!(verdicts(&project, &target), []);
    target.is_for_argo_cd = true;
    assert_eq!(verdicts(&project, &target), [("unstable-render", Severity::Warning)]);
}

#[test]
fn a_chart_is_not_told_of_a_built_in_api_that_the_target_lacks() {
    let apis: Apis = Apis::builtin().iter().filter(|api| api.kind.group != "resource.k8s.io").cloned().collect();
    for question in ["$.Capabilities.APIVersions.Has \"API\"", "printf \"%s\" \"API\" | .Capabilities.APIVersions.Has"]
    {
        let ask = |api: &str| format!("'{{{{ {} }}}}'", question.replace("API\"", &format!("{api}\"")));
        let project = project("", &format!("claims: {}\napps: {}", ask("resource.k8s.io/v1"), ask("apps/v1")));
        let answers = |target: &RenderContext| data(&project.open().load(target).unwrap(), "a").clone();
        assert_eq!(answers(&RenderContext::default()), json!({"claims": "true", "apps": "true"}));
        assert_eq!(
            answers(&RenderContext { apis: apis.clone(), ..RenderContext::default() }),
            json!({"claims": "false", "apps": "true"})
        );
    }
}
