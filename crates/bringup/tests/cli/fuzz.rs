//! Damages the files in `tests/samples` at random, and expects a verdict and never a panic.
//!
//! `BRINGUP_FUZZ=SEED:TIMES` tries other damage, and that many times as much.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io, panic};

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_check as check;
use bringup_check::{Answers, Deployer, Purpose, Snapshot};
use bringup_health::diagnosis::{NoInstall, Scene, explain};
use bringup_knowledge::Knowledge;
use bringup_model::{Apis, Component, Json, Source, Stack, read_objects};
use bringup_plan::{Facts, Options, Plan};
use flate2::read::{GzDecoder, GzEncoder};
use serde_json::{Value, json};

use crate::dice::{Dice, dice_and_rounds};
use crate::harness::Project;
use crate::objects::{With, config_map};
use crate::second_day::{quick_sandbox, stack};

/// None has a command, or a URL that its command uses, so that no damage can make bringup dial or run anything.
const SAMPLES: [(&str, &str); 12] = [
    ("nodes", "plan --offline --full"),
    ("fleet", "check --all-envs"),
    ("flux", "check -f cluster --for flux"),
    ("argocd", "check -f root.yaml --for argocd"),
    ("stack", "plan --offline --env prod --set driver=1"),
    ("helmfile", "check -f helmfile.yaml --for helmfile"),
    ("recipe", "check -f recipes/recipe.yaml"),
    ("bundle", "render -f ."),
    ("payload", "check -f . --for cvo"),
    ("playbook", "check -f site.yml -i inventory.ini"),
    ("manifests", "plan -f objects.yaml --target openshift"),
    ("manifests", "check -f web.yaml --snapshot cluster.json"),
];

#[rustfmt::skip]
const SPLINTERS: [&str; 44] = [
    "{{", "}}", "{%", "%}", "${{", "{#", "[", "]", "{", "}", "(", ")", "\"", "'", "`", "\\", ": ", "- ", "? ", "|", ">-", "&a ", "*a",
    "<<: ", "!!binary ", "---\n", "\n", "\r", "\t", " ", "#", "=", ",", ".", "*", "%", "é", "😀", "\u{0}", "\u{feff}", "-1", "0x", "1e999",
    "99999999999999999999",
];

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
}

fn files_in(folder: &Path, prefix: &str) -> BTreeMap<String, String> {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path();
        let name = format!("{prefix}{}", path.file_name().unwrap().display());
        if path.is_dir() {
            files_in(&path, &format!("{name}/"))
        } else {
            [(name, fs::read_to_string(path).unwrap())].into()
        }
    };
    fs::read_dir(folder).unwrap().flat_map(read).collect()
}

fn damaged_text(text: &str, dice: &mut Dice) -> String {
    let mut text = text.to_owned();
    for _ in 0..=dice.below(2) {
        let start = text.floor_char_boundary(dice.below(text.len() + 1));
        let end = text.floor_char_boundary(start + dice.below(12));
        let word_end = text[start..].find(|c: char| !c.is_alphanumeric()).map_or(text.len(), |length| start + length);
        let (end, piece) = match dice.below(8) {
            0 => (end, String::new()),
            1 => (start, text[start..end].repeat(1 + dice.below(200))),
            2 => (text.len(), String::new()),
            3 | 4 => (word_end, odd_value(dice).to_string()),
            _ => (start, SPLINTERS[dice.below(SPLINTERS.len())].to_owned()),
        };
        text.replace_range(start..end, &piece);
    }
    text
}

fn odd_value(dice: &mut Dice) -> Value {
    dice.pick(&json!([
        null, true, 0, -1, 0.5, 1e300, i64::MAX, i64::MIN, u64::MAX, "", "*", "é", "/", "a.b/c", "0", "-1", "999%", "9Ei", "1e400",
        [], [null], [1], ["a"], [[]], [{}], {}, {"a": null}, {"name": 1},
    ]))
}

#[test]
fn damaged_files_get_a_verdict() {
    let (mut dice, rounds) = dice_and_rounds(12);
    let mut crashes = Vec::new();
    for (name, command) in SAMPLES {
        let (project, files) = (Project::offline(), files_in(&sample(name), ""));
        files.iter().for_each(|(path, text)| _ = project.file(path, text));
        project.run(command).exits(0);
        let files = Vec::from_iter(&files);
        for _ in 0..rounds {
            // The larger of two, since most of the syntax is in the large files.
            let (path, text) =
                [(); 2].map(|()| files[dice.below(files.len())]).into_iter().max_by_key(|it| it.1.len()).unwrap();
            let damaged = damaged_text(text, &mut dice);
            let ran = project.file(path, &damaged).run(command);
            let is_explained = ran.code == Some(0) || matches!(ran.code, Some(1 | 2)) && ran.text().contains("error");
            crashes.extend((!is_explained).then(|| format!("{name}/{path} as {damaged:?}: {}", ran.stderr)));
            project.file(path, text);
        }
    }
    assert!(crashes.is_empty(), "{}", crashes.join("\n"));
}

fn damage_field(value: &mut Value, dice: &mut Dice, depth: usize) {
    let mut inner: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(map) => {
            let is_identity = |key: &str| depth == 0 && ["apiVersion", "kind"].contains(&key);
            map.iter_mut().filter(|(key, _)| !is_identity(key)).map(|(_, inner)| inner).collect()
        }
        _ => Vec::new(),
    };
    if inner.is_empty() || depth > 0 && dice.one_in(5) {
        *value = odd_value(dice);
        return;
    }
    // The larger of two again, so that deep fields get their share.
    let chosen = [(); 2].map(|()| dice.below(inner.len())).into_iter().max_by_key(|at| inner[*at].to_string().len());
    damage_field(inner[chosen.unwrap()], dice, depth + 1);
}

/// All that bringup does with objects, short of sending them.
fn digest(shipped: &[Value], facts: Facts, knowledge: &Knowledge, purpose: Purpose) {
    let read = |body: &Value| read_objects(&Source::new("in.json", body.to_string())).ok().map(|(objects, _)| objects);
    let mut objects: Vec<_> = shipped.iter().filter_map(read).flatten().collect();
    for object in &mut objects {
        object.role = bringup_model::Hook::of(&object.body).map(bringup_model::Role::Hook).unwrap_or_default();
    }
    let mut stack = Stack { components: vec![Component { objects, ..Component::default() }], ..Stack::default() };
    bringup_plan::settle_namespaces(&mut stack, &facts);
    bringup_plan::wanted_next(&stack, &facts, knowledge);
    let plan = Plan::new(stack, facts, knowledge.clone(), Options::default());
    let mut answers = Answers::default();
    answers.read.extend(check::wanted(&plan, &answers));
    check::questions(&plan, &answers);
    let findings = check::grade(&plan, check::judge(&plan, &answers, purpose), purpose);
    let now = jiff::Timestamp::UNIX_EPOCH;
    for (_, live) in plan.facts.store.iter() {
        explain(live, Scene { store: &plan.facts.store, knowledge, apis: &plan.apis, now, prospects: &NoInstall });
    }
    if !findings.iter().any(bringup_model::Finding::is_error) {
        _ = bringup_export::bundle(&plan, &bringup_export::BundleFormat::Helm);
    }
}

#[test]
fn objects_with_fields_of_the_wrong_type_get_a_verdict() {
    let (mut dice, rounds) = dice_and_rounds(100);
    let source = |name: &str| Source::new(name, fs::read_to_string(sample(name)).unwrap());
    let sound: Vec<_> =
        read_objects(&source("manifests/objects.yaml")).unwrap().0.into_iter().map(|it| it.body).collect();
    let mut cluster: Value = serde_json::from_str(&source("manifests/cluster.json").text).unwrap();
    cluster["apis"] = json!(Apis::builtin().iter().collect::<Vec<_>>());
    let (knowledge, mut crashes) = (Knowledge::builtin(), 0);
    for _ in 0..rounds {
        let (mut shipped, mut snapshot) = (sound.clone(), cluster.clone());
        let installed = sound.iter().filter(|_| dice.one_in(3));
        let mut live: Vec<_> = cluster.items("objects").iter().chain(installed).cloned().collect();
        for objects in [&mut shipped, &mut live] {
            for _ in 0..=dice.below(6) {
                let at = dice.below(objects.len());
                damage_field(&mut objects[at], &mut dice, 0);
            }
        }
        snapshot["objects"] = live.into();
        let mut facts = Snapshot::parse(&Source::new("cluster.json", snapshot.to_string())).unwrap().into_facts();
        facts.target = dice.pick(&json!([null, "gke", "openshift"])).as_str().map(str::to_owned);
        let purposes = [Purpose::Apply, Purpose::Payload, Purpose::For(Deployer::Helm), Purpose::For(Deployer::ArgoCd)];
        let purpose = purposes[dice.below(purposes.len())];
        let attempt = panic::AssertUnwindSafe(|| digest(&shipped, facts, &knowledge, purpose));
        crashes += usize::from(panic::catch_unwind(attempt).is_err());
    }
    assert_eq!(crashes, 0);
}

#[tokio::test]
async fn damaged_revisions_get_a_verdict() {
    let (sandbox, (mut dice, rounds)) = (quick_sandbox().await, dice_and_rounds(24));
    let project = Project::on(&sandbox);
    for size in ["1", "2"] {
        let objects = |name| [config_map(name).with("data.size", size)];
        stack(&project, "fuzz", &[("chart", &objects("a")), ("plain", &objects("b"))]).run("apply").exits(0);
    }
    let mut secrets = sandbox.admin().list("/api/v1/namespaces/bringup-system/secrets").await.unwrap();
    secrets.retain(|secret| secret["type"] == "bringup/revision");
    for _ in 0..rounds {
        let secret = &secrets[dice.below(secrets.len())];
        let packed = BASE64_STANDARD.decode(secret["data"]["json.gz"].as_str().unwrap()).unwrap();
        let mut content: Value = serde_json::from_reader(GzDecoder::new(&packed[..])).unwrap();
        damage_field(&mut content, &mut dice, 0);
        let (text, mut damaged) = (content.to_string(), Vec::new());
        io::copy(&mut GzEncoder::new(text.as_bytes(), flate2::Compression::fast()), &mut damaged).unwrap();
        let path = format!("/api/v1/namespaces/bringup-system/secrets/{}", secret.name());
        sandbox.admin().patch(&path, &json!({"data": {"json.gz": BASE64_STANDARD.encode(damaged)}})).await.unwrap();
        for command in ["history", "rollback --to 1 --dry-run"] {
            let ran = project.run(command);
            assert!(
                ran.code == Some(0) || matches!(ran.code, Some(1 | 2)) && ran.text().contains("error"),
                "{text}: {ran:?}"
            );
        }
        sandbox.admin().patch(&path, &json!({"data": secret["data"]})).await.unwrap();
    }
}
