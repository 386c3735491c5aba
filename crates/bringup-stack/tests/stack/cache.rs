use std::fs;
use std::os::unix::fs::PermissionsExt;

use bringup_model::Source;
use bringup_model::yaml::{self, Dialect};
use bringup_stack::RenderContext;

use crate::project::{Home, Project, config_map, crd, data};

fn stack(values: &str) -> String {
    format!("version: 1\ncomponents: [{{name: app, helm: {{chart: app, values: {values}}}}}]")
}

#[test]
fn a_render_is_reused_until_an_input_changes() {
    Home::run(|home| {
        let entries = "a: {{ .Values.a }} {{ .Files.Get \"file\" }} {{ .Capabilities.APIVersions.Has \"example.com/v1\" }}\n\
                       {{- /* now, randAlpha and lookup are only mentioned */}}";
        let project = Project::empty()
            .file("bringup.yaml", stack("{a: one}"))
            .chart("app", &config_map("a", entries))
            .file("app/file", "x");
        let render = |project: &Project, target: &RenderContext| {
            let text = data(&project.open().load(target).unwrap(), "a")["a"].as_str().unwrap().to_owned();
            (text, home.calls("template").len())
        };
        let mut target = RenderContext::default();
        assert_eq!(render(&project, &target), ("one x false".to_owned(), 1));
        assert_eq!(render(&project, &target), ("one x false".to_owned(), 0));

        let folder = home.folder().join("renders");
        let entry = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
        assert_eq!([&folder, &entry].map(|path| path.metadata().unwrap().permissions().mode() & 0o077), [0, 0]);
        fs::write(&entry, &fs::read(&entry).unwrap()[..40]).unwrap();
        assert_eq!(render(&project, &target), ("one x false".to_owned(), 1));

        let project = project.file("app/file", "z");
        assert_eq!(render(&project, &target), ("one z false".to_owned(), 1));
        let project = project.file("bringup.yaml", stack("{a: two}"));
        assert_eq!(render(&project, &target), ("two z false".to_owned(), 1));
        let source = Source::new("crd", crd("Widget"));
        target.apis.define(&yaml::parse_one(&source, Dialect::Kubernetes).unwrap().unwrap().root.into_value());
        assert_eq!(render(&project, &target), ("two z true".to_owned(), 1));
        target.kube_version = "v1.30.0".to_owned();
        assert_eq!(render(&project, &target).1, 1);
        target.releases.insert(("default".to_owned(), "app".to_owned()), crate::project::upgrade(2));
        assert_eq!(render(&project, &target).1, 1);
        let helm = home.folder().join("helm");
        fs::write(&helm, fs::read_to_string(&helm).unwrap() + "# another build\n").unwrap();
        assert_eq!(render(&project, &target).1, 1);
    });
}

#[test]
fn what_chance_time_or_the_cluster_decides_is_never_kept() {
    Home::run(|home| {
        for (expression, values) in [
            ("randAlpha 8", "{}"),
            ("(now).Year", "{}"),
            ("len (lookup \"v1\" \"Secret\" \"a\" \"b\")", "{}"),
            ("tpl .Values.a .", "{a: '{{ uuidv4 }}'}"),
        ] {
            let template = config_map("a", &format!("a: '{{{{ {expression} }}}}'"));
            Project::empty().file("bringup.yaml", stack(values)).chart("app", &template).load();
            assert!(!home.folder().join("renders").exists(), "{expression}");
        }
    });
}

#[test]
fn only_a_chart_that_reads_its_revision_is_rendered_as_the_deployed_one_too() {
    Home::run(|home| {
        let renders = |entry: &str| {
            let project =
                Project::new("components: [{name: app, helm: {chart: app}}]").chart("app", &config_map("a", entry));
            let (chart_version, values) = ("1.0.0".into(), serde_json::Value::Null);
            let current = bringup_model::DeployedRevision {
                rendered_as: bringup_model::Revision::INSTALL,
                chart_version,
                values,
            };
            let history = bringup_model::ReleaseHistory { current: Some(current), ..crate::project::upgrade(2) };
            let releases = [(("default".to_owned(), "app".to_owned()), history)].into();
            project.open().load(&RenderContext { releases, ..RenderContext::default() }).unwrap();
            home.calls("template").len()
        };
        assert_eq!(renders(r#"a: {{ tpl "{{ .Release.Name }}" (dict "Release" .Release "Template" .Template) }}"#), 1);
        for reader in [".Release.Revision", "$.Release.IsUpgrade", "toJson .Release", r#"index . "Release" "Revision""#]
        {
            assert_eq!(renders(&format!("a: {{{{ {reader} | quote }}}}")), 2, "{reader}");
        }
    });
}
