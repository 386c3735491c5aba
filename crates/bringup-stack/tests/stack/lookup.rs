//! Charts that read the cluster, on a real API server.

use bringup_model::{Deferral, Json, Stack};
use bringup_sandbox::{Options, Sandbox};
use bringup_stack::{LookupAccess, RenderContext};
use bringup_tools::Tools;
use serde_json::json;

use crate::project::{Project, config_map, crd, data, names, object};

const PASSWORD: &str = r#"{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: default}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 18 | b64enc }}{{ end }}
"#;
const WIDGET: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: widget, namespace: default}\n";

fn awaited(stack: &Stack) -> Vec<String> {
    match &stack.components[0].deferral {
        Some(Deferral::Lookup(patterns)) => patterns.iter().map(ToString::to_string).collect(),
        _ => Vec::new(),
    }
}

fn project(others: &str) -> Project {
    Project::new(&format!("components:\n- {{name: app, helm: {{chart: app}}}}\n{others}"))
}

#[tokio::test]
async fn charts_see_the_cluster_as_soon_as_it_can_answer() {
    let sandbox = Sandbox::start(&Tools::quiet(), Options::default()).await.unwrap();
    let access = LookupAccess { kubeconfig: Some(sandbox.kubeconfig().to_owned()), context: None };
    let mut target = RenderContext { access: Some(access), ..RenderContext::default() };
    let apply = async |stack: &Stack, name| sandbox.admin().apply(&object(stack, name).body).await.unwrap();

    // A password survives, from an archived subchart, beside a kind that is not served, though Helm doesn't own the Secret.
    let keeper = project("").chart("inner", PASSWORD).chart("app", &format!("{}---\n{WIDGET}", crd("Widget")));
    let archive = keeper.archive("inner");
    let keeper = keeper.file("app/charts/inner-1.0.0.tgz", archive);
    let first = keeper.open().load(&target).unwrap();
    assert!(first.components[0].deferral.is_none());
    assert_eq!(names(&first), ["db", "widgets.example.com", "widget"]);
    apply(&first, "db").await;
    assert_eq!(data(&keeper.open().load(&target).unwrap(), "db"), data(&first, "db"));
    assert_ne!(data(&keeper.load(), "db"), data(&first, "db"));

    // One that follows another component is deferred, and its provisional password is the live one all the same.
    let follower =
        Project::new("components:\n- {name: app, helm: {chart: app}, needs: b}\n- {name: b, manifests: b.yaml}");
    let stack = follower.chart("app", PASSWORD).file("b.yaml", config_map("b", "")).open().load(&target).unwrap();
    assert_eq!((awaited(&stack), data(&stack, "db")), (vec!["Secret/default/db".to_owned()], data(&first, "db")));

    // One that can't render without another's object waits for it.
    let copier = project("- {name: site, manifests: site.yaml}")
        .chart("app", &config_map("copy", r#"zone: {{ (lookup "v1" "ConfigMap" "default" "site").data.zone }}"#))
        .file("site.yaml", config_map("site\n  namespace: default", "zone: east"));
    let mut loader = copier.open();
    let mut stack = loader.load(&target).unwrap();
    assert_eq!((awaited(&stack), names(&stack)), (vec!["ConfigMap/default/site".to_owned()], vec!["site"]));
    assert!(copier.tell(&stack.findings)[0].starts_with("render-postponed app/templates/all.yaml:6"));
    assert!(loader.resolve(&mut stack, "app", &target).unwrap_err().to_string().contains("nil pointer"));
    apply(&stack, "site").await;
    loader.resolve(&mut stack, "app", &target).unwrap();
    assert_eq!((data(&stack, "copy"), awaited(&stack).len(), stack.findings.len()), (&json!({"zone": "east"}), 0, 0));

    // Looking up a kind that is not served is an error to Helm, so one that looks up its own kind waits for its CRD.
    let counter = project("")
        .chart(
            "app",
            &config_map(
                "count",
                r#"widgets: "{{ len ((lookup "example.com/v1" "Widget" "" "").items | default list) }}""#,
            ),
        )
        .file("app/crds/widget.yaml", crd("Widget"));
    let mut loader = counter.open();
    let mut stack = loader.load(&target).unwrap();
    assert_eq!(
        awaited(&stack),
        ["Widget.example.com/*", "CustomResourceDefinition.apiextensions.k8s.io/widgets.example.com"]
    );
    let definition = apply(&stack, "widgets.example.com").await;
    let path = sandbox.admin().path_of(&definition).await.unwrap();
    sandbox.admin().wait_for(&path, |crd| crd.holds("Established")).await.unwrap();
    apply(&first, "widget").await;
    target.apis.define(&definition);
    loader.resolve(&mut stack, "app", &target).unwrap();
    assert_eq!(data(&stack, "count")["widgets"], "1");
    assert!(awaited(&counter.open().load(&target).unwrap()).is_empty());

    // Helm takes no word on capabilities once it sees the cluster, so one that asks about a coming kind waits too.
    let asker = project("- {name: crd, manifests: crd.yaml}")
        .chart("app", &format!("{PASSWORD}# {{{{ .Capabilities.APIVersions.Has \"example.com/v1/Gadget\" }}}}\n"))
        .file("crd.yaml", crd("Gadget"));
    assert!(awaited(&asker.open().load(&target).unwrap())[1].ends_with("/gadgets.example.com"));
    sandbox.stop().await;
}

#[test]
fn a_mention_or_a_disabled_subchart_is_no_reason_to_read_the_cluster() {
    let project = project("")
        .chart("app", &config_map("a", "a: lookup {{ \"lookup\" }} {{/* lookup \"v1\" */}}"))
        .file("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0, condition: db.enabled}]")
        .file("app/values.yaml", "db: {enabled: false}")
        .chart("app/charts/db", PASSWORD);
    let access = LookupAccess { kubeconfig: Some(project.path("no-such-kubeconfig")), context: None };
    let stack = project.open().load(&RenderContext { access: Some(access), ..RenderContext::default() }).unwrap();
    assert_eq!((names(&stack), awaited(&stack).len()), (vec!["a"], 0));
}
