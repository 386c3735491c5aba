//! What SOPS has encrypted is decrypted by the real `sops`, and shown nowhere.

use std::fs;

use bringup_model::Json;
use serde_json::{Value, json};

use crate::encryption::{DATA_ONLY, KEY_FILE, encrypt};
use crate::harness::Project;
use crate::objects::{With, config_map, object};

const CIPHERTEXT: &str = "ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]";
const TOKEN: &str = "plain-words-71";
const ENCODED: &str = "cGxhaW4td29yZHMtNzE=";

fn project() -> Project {
    let project = Project::offline();
    let secret = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringData: {{token: {TOKEN}}}\n");
    encrypt(&project, "values.yaml", format!("# why\ntoken: {TOKEN}\nreplicas: 3\nzones:\n  # first\n  - east\n"), "");
    encrypt(&project, "values.json", json!({"token": TOKEN}).to_string(), "");
    encrypt(&project, "base/secret.yaml", format!("{secret}---\n{}", secret.replace("name: a", "name: b")), DATA_ONLY);
    encrypt(&project, "whole.yaml", &secret, "");
    encrypt(&project, "env/app.env", format!("token={TOKEN}\n"), "");
    encrypt(&project, "env/token", TOKEN, "");
    project.file("base/kustomization.yaml", "resources: [secret.yaml]");
    project.file("overlay/kustomization.yaml", "resources: [../base]\nnamePrefix: x-");
    project.file("env/kustomization.yaml", "secretGenerator: [{name: a, envs: [app.env]}, {name: b, files: [token]}]");
    project.chart("app", &[object("v1", "Secret", "a").with("data.token", "{{ .Values.token | b64enc }}")]);
    project
}

fn stack(project: &Project, component: &str) {
    project.file("bringup.yaml", format!("version: 1\ncomponents: [{{name: a, {component}}}]"));
}

#[track_caller]
fn assert_has_token(project: &Project, input: &str) {
    let rendered = project.run(&format!("render -o json -f {input}")).exits(0).json().remove(0);
    for secret in rendered.items("items").iter().filter(|it| it["kind"] == "Secret") {
        let has_token = secret["data"] == json!({"token": ENCODED}) || secret["stringData"] == json!({"token": TOKEN});
        assert!(has_token && !secret.has("sops"), "{secret}");
    }
    assert!(rendered.to_string().contains("\"Secret\""));
}

#[test]
fn an_encrypted_file_works_wherever_a_plain_one_does() {
    let project = project();
    for component in [
        "helm: {chart: app, values: {token: '${{ token }}'}}, vars: [values.yaml]",
        "helm: {chart: app, values: values.yaml}",
        "helm: {chart: app, values: values.json}",
        "manifests: [base/secret.yaml]",
        "manifests: [whole.yaml]",
        "kustomize: overlay",
        "kustomize: env",
    ] {
        stack(&project, component);
        assert_has_token(&project, "bringup.yaml");
        for command in ["plan --offline --full", "plan --offline -o json", "vars", "vars -o json"] {
            project.run(command).exits(0).never_says(TOKEN).never_says(ENCODED).never_says("east");
        }
    }
    project.file(
        "b.yaml.j2",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {b: '{{ zones[0] }} {{ replicas + 1 }}'} }",
    );
    stack(&project, "manifests: b.yaml.j2, vars: values.yaml");
    project.run("render").exits(0).says("b: east 4");
    project.run("check --offline").exits(0).says("0 errors");
}

#[test]
fn helmfiles_secrets_are_carried_over() {
    let project = project();
    project.file("from-environment.yaml.gotmpl", "token: {{ .Values.token }}");
    for (name, head, setting) in [
        ("helmfile.yaml", "", "secrets: [values.yaml]"),
        ("helmfile.yaml.gotmpl", "", "secrets: [values.yaml], values: [{token: other}]"),
        (
            "helmfile.yaml.gotmpl",
            "environments: {default: {secrets: [values.yaml]}}\n---\n",
            "values: [from-environment.yaml.gotmpl]",
        ),
    ] {
        project.file(name, format!("{head}releases:\n- {{name: a, chart: ./app, {setting}}}"));
        assert_has_token(&project, name);
        project.run(&format!("plan --offline --full -f {name}")).never_says(TOKEN);
        project
            .run(&format!("init --out - --from {name}"))
            .exits(i32::from(!head.is_empty()))
            .never_says(TOKEN)
            .never_says("ENC[");
    }
}

#[test]
fn no_plain_value_is_left_in_a_file() {
    let project = project();
    stack(&project, "helm: {chart: app, values: values.yaml}");
    fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command("check --offline");
    let tools = [bringup_tools::Tool::Helm, bringup_tools::Tool::Sops]
        .map(|it| bringup_tools::Tools::quiet().locate(it).unwrap());
    let path = std::env::join_paths(tools.iter().map(|it| it.with_file_name(""))).unwrap();
    command.env("TMPDIR", project.path("tmp")).env("BRINGUP_CACHE_DIR", project.path("cache")).env("PATH", path);
    assert!(command.output().unwrap().status.success());
    project.shell(&format!("grep -r -e {TOKEN} -e {ENCODED} ."), &[]).exits(1);
}

#[test]
fn a_missing_key_is_one_error_and_an_overridden_variable_needs_none() {
    let project = project();
    fs::remove_file(project.path(KEY_FILE)).unwrap();
    let components = "[{name: a, manifests: whole.yaml}, {name: b, kustomize: overlay}, {name: c, helm: {chart: app, values: values.json}}]";
    project.file("bringup.yaml", format!("version: 1\ncomponents: {components}"));
    let ran = project.run("render");
    ran.exits(1).says("missing-decryption-key").says("age1t6td").says("`base/secret.yaml` and `whole.yaml`");
    assert_eq!((ran.stdout.as_str(), ran.stderr.matches("error[").count()), ("", 1), "{}", ran.stderr);

    stack(&project, "helm: {chart: app, values: {token: '${{ token }}'}}, vars: values.json");
    project.run("check --offline --set a.token=stand-in").exits(0).never_says("stand-in");
    for deployer in ["flux", "argocd"] {
        project.run(&format!("check -f overlay --for {deployer}")).exits(0).says("note[missing-decryption-key]");
    }
}

#[test]
fn ciphertext_that_cannot_be_decrypted_is_never_installed() {
    let project = project();
    project.shell("sed 's/name: a/name: z/' base/secret.yaml > edited.yaml", &[]).exits(0);
    for (component, words) in [
        ("manifests: edited.yaml", "MAC mismatch"),
        ("helm: {chart: app}, vars: [env/app.env]", "as dotenv"),
        ("helm: {chart: app, values: env/token}", "as binary"),
        (&format!("helm: {{chart: app, values: {{token: '{CIPHERTEXT}'}}}}"), "copied out of its encrypted file"),
    ] {
        stack(&project, component);
        let ran = project.run("render");
        assert_eq!(ran.exits(1).says("encrypted-input").says(words).stdout, "");
    }
}

#[test]
fn text_about_sops_and_what_an_operator_decrypts_pass() {
    let project = project();
    let manual = config_map("manual")
        .with("data.text", format!("It looks like this:\ntoken: {}\nsops: {{}}\n", CIPHERTEXT.replace("c2Vj", "b3Ro")));
    let custom: Value = object("isindir.github.com/v1alpha3", "SopsSecret", "a")
        .with("spec.token", CIPHERTEXT)
        .with("sops.mac", CIPHERTEXT);
    project
        .manifests("fine/manual.yaml", &[manual])
        .manifests("fine/custom.yaml", &[custom])
        .run("render -f fine")
        .exits(0)
        .says(&format!("token: {CIPHERTEXT}"));
    project.file("app/values.yaml", "token: a\nsops: {enabled: true, mac: none}").run("render -f app").exits(0);
}
