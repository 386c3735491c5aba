//! A headless Chromium, driven through its DevTools protocol as a user drives it: by pointing and looking.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use bringup_model::Json;
use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1400,1000";

pub(crate) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<String>,
    _profile: TempDir,
}

fn program() -> Option<PathBuf> {
    let on_path = || env::split_paths(&env::var_os("PATH")?).map(|it| it.join("chromium")).find(|it| it.is_file());
    env::var_os("CHROMIUM").map(PathBuf::from).or_else(on_path)
}

impl Browser {
    /// None where there is no Chromium, unless `CI` is set.
    pub(crate) fn open(page: &Path) -> Option<Self> {
        let Some(program) = program() else {
            assert!(env::var_os("CI").is_none(), "there is no `chromium` on PATH, and `CHROMIUM` names none");
            // The test runner would swallow `eprintln!`.
            writeln!(std::io::stderr(), "skipped a browser test: put `chromium` on PATH or in `CHROMIUM`").ok();
            return None;
        };
        let profile = TempDir::new().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // The protocol is spoken on the descriptors 3 and 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"])
            .arg(program)
            .args(FLAGS.split_whitespace().chain(is_root.then_some("--no-sandbox")))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: None, _profile: profile };
        let tab = browser.ask("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.ask("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = attached.text("sessionId").map(str::to_owned);
        browser.ask("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        browser.until(|browser| browser.count("main") == 1 && browser.count("section") > 1);
        browser.ask("CSS.enable", json!({}));
        Some(browser)
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({"id": 1, "method": method});
        request["params"] = parameters;
        self.session.iter().for_each(|session| request["sessionId"] = json!(session));
        self.process.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "the browser ended during `{method}`");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message.has("id") {
                return message["result"].take();
            }
        }
    }

    #[track_caller]
    pub(crate) fn until(&mut self, holds: impl Fn(&mut Self) -> bool) {
        for _ in 0..600 {
            if holds(self) {
                return;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        panic!("the page never got there:\n{}", self.shown_text());
    }

    fn nodes(&mut self, selector: &str) -> Vec<Value> {
        let root = self.ask("DOM.getDocument", json!({}))["root"]["nodeId"].take();
        self.ask("DOM.querySelectorAll", json!({"nodeId": root, "selector": selector})).items("nodeIds").to_vec()
    }

    pub(crate) fn count(&mut self, selector: &str) -> usize {
        self.nodes(selector).len()
    }

    /// What a screen reader would say, so nothing that is hidden or folded away.
    pub(crate) fn shown_text(&mut self) -> String {
        let tree = self.ask("Accessibility.getFullAXTree", json!({}));
        let texts = tree.items("nodes").iter().filter(|node| node["role"]["value"] == "StaticText");
        texts.map(|node| node.text_or_empty("name.value")).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn style(&mut self, selector: &str, property: &str) -> String {
        let node = self.nodes(selector).remove(0);
        let styles = self.ask("CSS.getComputedStyleForNode", json!({"nodeId": node}));
        styles.items("computedStyle").iter().find(|it| it["name"] == property).unwrap().text_or_empty("value").into()
    }

    /// The left, top, right and bottom of each match.
    pub(crate) fn frames(&mut self, selector: &str) -> Vec<[f64; 4]> {
        let nodes = self.nodes(selector);
        let frame = |node| {
            let model = self.ask("DOM.getBoxModel", json!({"nodeId": node}));
            [0, 1, 4, 5].map(|corner| model["model"]["border"][corner].as_f64().unwrap())
        };
        nodes.into_iter().map(frame).collect()
    }

    pub(crate) fn click(&mut self, selector: &str) {
        let node = self.nodes(selector).remove(0);
        self.ask("DOM.scrollIntoViewIfNeeded", json!({"nodeId": node}));
        let [left, top, right, bottom] = self.frames(selector)[0];
        for kind in ["mousePressed", "mouseReleased"] {
            let (x, y) = (left.midpoint(right), top.midpoint(bottom));
            self.ask(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes the pipe, at which the browser ends with all its processes.
        self.process.wait().ok();
    }
}
