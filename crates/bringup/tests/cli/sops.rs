//! What SOPS has encrypted is refused wherever it is read.

use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, config_map, object};

const CIPHERTEXT: &str = "ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]";

fn encrypted(document: Value) -> Value {
    document.with("sops", json!({"mac": CIPHERTEXT, "version": "3.10.2"}))
}

fn project() -> Project {
    let project = Project::offline();
    let values = encrypted(json!({"user": "me", "token": CIPHERTEXT}));
    let secret = encrypted(object("v1", "Secret", "a").with("stringData.token", CIPHERTEXT));
    project.manifests("values.yaml", std::slice::from_ref(&values)).file("values.json", format!("{values:#}"));
    project.manifests("base/secret.yaml", &[secret.clone(), secret.with("metadata.name", "b")]);
    project.manifests("all.yaml", &[encrypted(object(CIPHERTEXT, CIPHERTEXT, CIPHERTEXT))]);
    project.file("env/app.env", format!("USER=me\nTOKEN={CIPHERTEXT}\nsops_mac={CIPHERTEXT}\n"));
    project.file("base/kustomization.yaml", "resources: [secret.yaml]");
    project.file("overlay/kustomization.yaml", "resources: [../base]");
    project.file("env/kustomization.yaml", "secretGenerator: [{name: a, envs: [app.env]}]");
    project.chart("app", &[object("v1", "Secret", "a").with("data.token", "{{ .Values.token | b64enc }}")]);
    project
}

#[test]
fn encrypted_input_is_one_error_at_its_file_and_line() {
    let project = project();
    let refuses = |input: &str, place: &str| {
        let ran = project.run(&format!("render -f {input}"));
        ran.exits(1).says("SOPS").says(place);
        assert_eq!((ran.stdout.as_str(), ran.stderr.matches("error[").count()), ("", 1), "{}", ran.stderr);
    };
    for (component, place) in [
        ("helm: {chart: app}, vars: [values.yaml]", "values.yaml:2"),
        ("helm: {chart: app}, vars: [env/app.env]", "app.env:2"),
        ("helm: {chart: app, values: values.json}", "values.json:3"),
        ("helm: {chart: app, values: env/app.env}", "app.env:2"),
        (&format!("helm: {{chart: app, values: {{token: '{CIPHERTEXT}'}}}}"), "templates/all.yaml:6"),
        ("manifests: [base/secret.yaml]", "secret.yaml:6"),
        ("manifests: [all.yaml]", "all.yaml:1"),
        ("manifests: [values.yaml]", "values.yaml:2"),
        ("kustomize: overlay", "base/secret.yaml:6"),
        ("kustomize: env", "app.env:2"),
    ] {
        project.file("bringup.yaml", format!("version: 1\ncomponents: [{{name: a, {component}}}]"));
        refuses("bringup.yaml", place);
    }
    for (name, setting, place) in [
        ("helmfile.yaml", "values: [values.yaml]", "values.yaml:2"),
        ("helmfile.yaml", "strategicMergePatches: [base/secret.yaml]", "secret.yaml:6"),
        ("helmfile.yaml", "set: [{name: token, file: values.json}]", "values.json:3"),
        ("helmfile.yaml", "secrets: [values.yaml]", "helmfile.yaml:2"),
        ("helmfile.yaml.gotmpl", "secrets: [values.yaml]", "helmfile.yaml.gotmpl (built):"),
        ("helmfile.yaml.gotmpl", "values: [values.yaml]", "helmfile.yaml.gotmpl (built):"),
    ] {
        project.file(name, format!("releases:\n- {{name: a, chart: ./app, {setting}}}"));
        refuses(name, place);
    }
}

#[test]
fn text_about_sops_and_what_another_decrypts_pass() {
    let project = project();
    let manual =
        config_map("manual").with("data.text", format!("It looks like this:\ntoken: {CIPHERTEXT}\nsops: {{}}\n"));
    let custom = encrypted(object("isindir.github.com/v1alpha3", "SopsSecret", "a").with("spec.token", CIPHERTEXT));
    project.manifests("fine.yaml", &[manual, custom]).run("render -f fine.yaml").exits(0).says("SopsSecret");
    project.file("app/values.yaml", "token: a\nsops: {enabled: true, mac: none}").run("render -f app").exits(0);
    for deployer in ["flux", "argocd"] {
        project.run(&format!("check -f overlay --for {deployer}")).never_says("SOPS");
    }
}
