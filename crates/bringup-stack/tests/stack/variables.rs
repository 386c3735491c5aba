use bringup_model::Json;
use bringup_stack::{Inputs, Layer, LoadError, Loader, RenderContext};
use serde_json::{Value, json};

use crate::project::{Project, config_map, data, load, open};

fn value(loader: &Loader, name: &str) -> Value {
    loader.variables().into_iter().find(|variable| variable.name == name).unwrap().value.unwrap_or("later".into())
}

fn with(project: &Project, environment: Option<&str>, set: &[&str]) -> Result<Loader, LoadError> {
    let set = set.iter().map(|text| (*text).to_owned()).collect();
    open(Inputs { environment: environment.map(str::to_owned), set, ..project.inputs(&["bringup.yaml"]) })
}

#[test]
fn expressions_keep_their_types_and_other_braces_stay() {
    let project = Project::new(
        r#"
vars:
- plain.yaml
- twice: ${{ gpus * 2 }}
  text: "${{ gpus }} of ${{ {'a': {'b': '}}'}}.a.b }}"
  forced: ${{ gpus | string }}
  nested: {"${{ 'k' ~ gpus }}": ["${{ gpus > 4 }}", "${{ absent | default(none) }}"]}
  prometheus: "{{ $labels.pod }} ${{ '${{' }}"
components: []
"#,
    );
    let loader = project.file("plain.yaml", "gpus: 8\nliteral: ${{ untouched }}").open();
    let values = ["twice", "text", "forced", "nested", "prometheus", "literal"].map(|name| value(&loader, name));
    let expected = json!([16, "8 of }}", "8", {"k8": [true, null]}, "{{ $labels.pod }} ${{", "${{ untouched }}"]);
    assert_eq!(json!(values), expected);
}

#[test]
fn one_layer_may_repeat_a_value_but_not_contradict_it() {
    let project = Project::new("vars: [a.yaml, b.yaml, {same: 1}]\ncomponents: []")
        .file("a.yaml", "same: 1\ncluster: east\n")
        .file("b.yaml", "cluster: west\nsame: 1\n");
    assert!(project.error().starts_with("conflicting-variable b.yaml:1 a.yaml:2: `cluster` has one value"));
    assert!(project.file("b.yaml", "x: 1\nx: 2").error().starts_with("conflicting-variable b.yaml:2 b.yaml:1"));
}

#[test]
fn only_an_environment_and_set_override() {
    let project = Project::new(
        "
vars: {driver: '570.1', count: 1, image: 'driver:${{ driver }}'}
cluster: {context: dev}
environments:
  prod:
    vars: {driver: '575.2', cuont: 3}
    cluster: {context: 'prod-${{ count }}'}
    components: {a: {vars: {size: 5}}}
components:
- {name: a, vars: {size: 1}, operator: {package: p, source: s}}
",
    );
    assert_eq!(value(&project.open(), "image"), "driver:570.1");
    let mut prod = with(&project, Some("prod"), &["driver=580", "count=4"]).unwrap();
    assert_eq!(
        json!(["driver", "count", "image", "a.size"].map(|name| value(&prod, name))),
        json!(["580", 4, "driver:580", 5])
    );
    assert_eq!(prod.cluster_pin().unwrap().value.context.as_deref(), Some("prod-4"));
    let driver = prod.variables().into_iter().find(|variable| variable.name == "driver").unwrap();
    let overridden: Vec<_> = driver.overridden.iter().map(|it| (&it.layer, it.span.as_ref().unwrap().line())).collect();
    assert_eq!(driver.winner.layer, Layer::CommandLine);
    assert_eq!(overridden, [(&Layer::Environment("prod".into()), 6), (&Layer::Stack, 2)]);
    let warnings = project.tell(&prod.load(&RenderContext::default()).unwrap().findings);
    assert_eq!(
        warnings,
        ["unused-override bringup.yaml:6: `cuont` overrides nothing, and nothing reads it (did you mean `count`?)"]
    );

    assert_eq!(value(&with(&project, None, &["a.size=[1, 2]"]).unwrap(), "a.size"), json!([1, 2]));
    assert_eq!(value(&with(&project, None, &["count=580.10"]).unwrap(), "count"), "580.10");
    assert!(matches!(with(&project, None, &["count=1", "count=2"]), Err(LoadError::Input(_))));
    for (environment, set, help) in
        [(Some("prd"), "count=1", "`prod`"), (None, "drivr=1", "`driver`"), (None, "a.sise=1", "`a.size`")]
    {
        let Err(LoadError::CannotRun(fault)) = with(&project, environment, &[set]) else { panic!("{set}") };
        assert!(fault.help.unwrap().contains(help));
    }
}

#[test]
fn a_components_variables_are_its_own_and_hide_nothing_unasked() {
    let stack = |a: &str, b: &str| {
        let source = "operator: {package: p, source: s}";
        Project::new(&format!(
            "vars: {{zone: east}}\ncomponents:\n- {{name: a, {source}, {a}}}\n- {{name: b, {source}, {b}}}"
        ))
    };
    assert!(stack("vars: {zone: west}", "").error().starts_with("shadowed-variable bringup.yaml:4 bringup.yaml:2"));
    let loader = stack("vars: {zone: '${{ zone }}-1'}, shadows: zone", "vars: {seen: '${{ zone }}'}").open();
    assert_eq!([value(&loader, "a.zone"), value(&loader, "b.seen")], ["east-1", "east"]);
    assert_eq!(
        stack("vars: {own: x}", "namespace: '${{ own }}'").error(),
        "undefined-variable bringup.yaml:5: `own` is undefined (it is private to `a`, which can share it under `outputs`)"
    );
}

#[test]
fn a_bad_variable_is_explained_once() {
    for (vars, expected) in [
        ("a: ${{ drivr }}", "undefined-variable bringup.yaml:5: `drivr` is undefined (did you mean `driver`?)"),
        ("a: x${{ drivr.version | upper }}", "`drivr` is undefined (did you mean `driver`?)"),
        ("a: ${{ [1, drivr] }}", "`drivr` is undefined"),
        ("a: ${{ driver.versoin }}", "`driver.versoin` is undefined (did you mean `version`?)"),
        ("a: ${{ b }}\n  b: ${{ a }}", "`a` depends on itself: a reads b reads a"),
        ("a: x ${{ driver }}", "a list or a map can't be inserted into a string"),
        ("a: ${{ driver", "`${{` is never closed"),
        ("a: ${{ 1 + }}", "syntax error"),
        ("a: ${{ outputs }}", "by its full name"),
        ("a: ${{ [0] * 90000000 }}", "invalid-expression"),
        ("a: {db: {secret: {env: X}}}", "a secret must be a variable of its own"),
        ("a: {secret: {evn: X}}", "did you mean `env`?"),
        ("a: {secret: {env: BRINGUP_TEST_UNSET}}", "`BRINGUP_TEST_UNSET` is unset or empty"),
        ("a: {secret: {command: [sh, -c, 'echo sealed >&2; exit 3']}}", "`sh` failed: sealed"),
        ("a: !vault x", "the tag `!vault` means nothing here"),
        ("a: 1\n  n: 1", "`n` can't name a variable"),
        ("a: 1\n  my-name: 1", "`my-name` can't name a variable"),
    ] {
        let error =
            Project::new(&format!("vars:\n  driver: {{version: 1}}\n  user: ${{{{ a }}}}\n  {vars}\ncomponents: []"))
                .error();
        assert!(error.contains(expected), "{vars}: {error}");
    }
}

#[test]
fn values_that_double_each_other_stop_at_the_limit() {
    let steps = (1..60).map(|step| format!("  v{step}: ${{{{ v{0} }}}}${{{{ v{0} }}}}\n", step - 1));
    let project = Project::new(&format!(
        "components: []\nvars:\n  v0: {}\n{}",
        "x".repeat(1 << 20),
        steps.collect::<Vec<_>>().concat()
    ));
    assert!(project.error().contains("past the limit of 16 MiB"));
}

#[test]
fn a_version_that_reads_as_a_number_is_warned_of() {
    let project = Project::new("vars: {driver: 580.10, share: 0.5}\ncomponents: []");
    let expected = "ambiguous-number bringup.yaml:2: `driver` is the number 580.1, not the text `580.10` (write `\"580.10\"` or `580.1`)";
    assert_eq!(project.tell(&project.load().findings), [expected]);
}

#[test]
fn a_secret_is_masked_wherever_it_flows() {
    let project = Project::new(
        "
vars:
  password: {secret: {command: [cat, password.txt]}}
  db: {host: db.example, url: 'postgres://u:${{ password }}@db'}
  shouted: ${{ password | upper }}
  host: ${{ db.host | upper }}
  number: ${{ password | int if password is startingwith('1') else 0 }}
components: [{name: a, manifests: a.yaml.j2}]
",
    )
    .file("password.txt", "hunter2\n")
    .file(
        "a.yaml.j2",
        config_map("a", "plain: {{ password }}\nturned: {{ password | reverse }}\nopen: {{ 'Public' | lower }}"),
    );
    let mut loader = project.open();
    let shown = ["password", "db", "shouted", "host"].map(|name| value(&loader, name));
    assert_eq!(json!(shown), json!(["***", {"host": "db.example", "url": "postgres://u:***@db"}, "***", "DB.EXAMPLE"]));
    let stack = loader.load(&RenderContext::default()).unwrap();
    assert_eq!(data(&stack, "a").at("plain"), "hunter2");
    let is_masked = |text: &str| stack.secrets.iter().any(|secret| secret == text);
    assert_eq!(["hunter2", "aHVudGVyMg==", "2retnuh", "public"].map(is_masked), [true, true, true, false]);

    let replaced = with(&project, None, &["password=12345"]).unwrap();
    assert!(
        !format!("{:?}", replaced.variables()).contains("12345") && replaced.secrets().contains(&"12345".to_owned())
    );
}

#[test]
fn a_secret_comes_from_the_environment_and_never_names_anything() {
    let stack = |rest: &str| {
        Project::new(&format!("vars: {{token: {{secret: {{env: CARGO_PKG_NAME}}}}}}\ncomponents: []\n{rest}"))
    };
    assert!(stack("").open().secrets().contains(&env!("CARGO_PKG_NAME").to_owned()));
    assert!(stack("name: x-${{ token }}").error().contains("`name` can't hold a secret"));
}

#[test]
fn reading_an_output_orders_the_components() {
    let stack = |enabled: bool| {
        Project::new(&format!(
            "
components:
- {{name: app, manifests: app.yaml.j2}}
- name: cert-manager
  enabled: {enabled}
  vars: {{prefix: site}}
  outputs: {{issuer: '${{{{ prefix }}}}-ca'}}
  operator: {{package: p, source: s}}
"
        ))
        .file("app.yaml.j2", config_map("app", "issuer: {{ outputs['cert-manager'].issuer }}"))
    };
    let loaded = stack(true).load();
    assert_eq!(
        (&data(&loaded, "app")["issuer"], loaded.components[0].needs[0].value.as_str()),
        (&json!("site-ca"), "cert-manager")
    );
    assert!(loaded.components[0].deferral.is_none());
    assert_eq!(
        stack(false).error(),
        "undefined-variable app.yaml.j2:6: `cert-manager` is not enabled, so it has no outputs"
    );
    let project = stack(true).file("app.yaml.j2", "{{ outputs['cert-manager'].isuer }}");
    assert!(
        load(project.inputs(&[""])).unwrap_err().findings()[0].help.as_ref().unwrap().contains("cert-manager.issuer")
    );
}

#[test]
fn a_playbooks_output_is_awaited_by_what_reads_it() {
    let stack = |namespace: &str| {
        Project::new(&format!(
            "
vars: {{url: 'https://${{{{ outputs.nodes.address }}}}'}}
components:
- name: nodes
  ansible: {{playbook: site.yml, outputs: [address, config], kubeconfig: config}}
- name: app
  namespace: {namespace}
  manifests: app.yaml.j2
  patches: {{target: ConfigMap, merge: {{data: {{address: '${{{{ outputs.nodes.address }}}}'}}}}}}
"
        ))
        .file("site.yml", "- hosts: localhost\n  tasks: []\n")
        .file("app.yaml.j2", config_map("app", "url: {{ url }}"))
    };
    assert!(stack("${{ url }}").error().contains("`namespace` must be known from the start"));
    let project = stack("demo");
    let mut loader = project.open();
    assert_eq!(value(&loader, "url"), "later");

    let app = bringup_model::Component {
        name: "app".into(),
        deferral: Some(bringup_model::Deferral::Outputs),
        ..Default::default()
    };
    let mut stack = bringup_model::Stack { components: vec![app], ..Default::default() };
    assert!(
        loader.resolve(&mut stack, "app", &RenderContext::default()).unwrap_err().to_string().contains("has not run")
    );
    let outputs = |value: Value| value.as_object().unwrap().clone();
    assert!(
        loader
            .supply_outputs("nodes", outputs(json!({"config": "x"})))
            .unwrap_err()
            .to_string()
            .contains("no output `address`")
    );
    loader.supply_outputs("nodes", outputs(json!({"address": "192.0.2.1", "config": "out/admin.conf"}))).unwrap();
    loader.resolve(&mut stack, "app", &RenderContext::default()).unwrap();
    assert_eq!(data(&stack, "app"), &json!({"url": "https://192.0.2.1", "address": "192.0.2.1"}));
    assert!(stack.components[0].deferral.is_none());
    assert_eq!(loader.kubeconfig(), Some(&*project.path("out/admin.conf")));
}

#[test]
fn a_variable_in_the_braces_of_another_kind_of_file_gets_a_warning() {
    let stack = "vars: {gpus: 8, note: '{{ gpus }} {{ $labels.pod }}'}\ncomponents: [{name: a, manifests: [a.yaml, b.yaml.j2, c.yaml]}]";
    let project = Project::new(stack)
        .file("a.yaml", config_map("a", "gpus: ${{ gpus }}"))
        .file("b.yaml.j2", config_map("b", "gpus: '${{ gpus }}'"))
        .file("c.yaml", config_map("c", "others: '${{ github.ref }} {{ gpus }}'"));
    assert_eq!(
        project.tell(&project.load().findings),
        [
            "literal-variable bringup.yaml:2: the variable `gpus` is not filled in here (write `${{ gpus }}`)",
            "literal-variable a.yaml:6: the variable `gpus` is not filled in here, since only `.j2` files are templates \
             (add `.j2` to the file's name, and write `{{ gpus }}`)",
            "literal-variable b.yaml.j2:6: a `$` stays in front of the value of `gpus` (in a `.j2` file, write `{{ gpus }}`)",
        ]
    );
}
