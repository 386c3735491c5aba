//! The last lines of a container's log.

use std::time::Duration;

use anstream::adapter::strip_str;
use bringup_health::diagnosis::Log;
use bringup_model::ObjectKey;
use tokio::time::timeout;

use crate::Cluster;
use crate::api::encode;

/// A known cause may stand well before the end.
const LINES: usize = 200;
const LINE_CHARS: usize = 400;
const WORD_CHARS: usize = 2000;
const MAX_BYTES: usize = 1 << 20;
/// A log comes from the node, which may be the very thing that is down.
const PATIENCE: Duration = Duration::from_millis(1500);

impl Cluster {
    /// Empty where there is no log, or it can't be had. Its cause's advice says how to read it by hand.
    pub(crate) async fn log_of(&self, log: Option<&Log>) -> Vec<String> {
        let Some(log) = log else { return Vec::new() };
        let read = async {
            // The container may have been restarted since its status was written.
            for previous in [log.previous, !log.previous] {
                let path = log_path(&log.pod, &log.container);
                let path = format!("{path}&previous={previous}&tailLines={LINES}&limitBytes={MAX_BYTES}");
                match self.text(&path).await {
                    // The kubelet says this with a 200.
                    Ok(text) if text.trim().is_empty() || text.starts_with("unable to retrieve container logs") => {}
                    Ok(text) => return text,
                    Err(error) if error.code == 400 => {}
                    Err(_) => break,
                }
            }
            String::new()
        };
        let text = timeout(PATIENCE, read).await.unwrap_or_default();
        text.trim_end().lines().map(|line| shorten(&strip_str(line).to_string())).collect()
    }
}

pub(crate) fn log_path(pod: &ObjectKey, container: &str) -> String {
    let (namespace, name) = (encode(pod.namespace().unwrap_or_default()), encode(&pod.name));
    format!("/api/v1/namespaces/{namespace}/pods/{name}/log?container={}", encode(container))
}

/// It cuts between words or JSON fields, so that a secret in the line is either masked whole or left out whole.
fn shorten(line: &str) -> String {
    let cuts = || line.match_indices(' ').chain(line.match_indices("\",\"")).map(|(at, _)| at).chain([line.len()]);
    let within = |chars| line.char_indices().nth(chars).map_or(line.len(), |(at, _)| at);
    let (near, far) = (within(LINE_CHARS), within(WORD_CHARS));
    match cuts().filter(|at| (near / 2..=near).contains(at)).max().or_else(|| cuts().filter(|at| *at <= far).max()) {
        Some(end) if end == line.len() => line.to_owned(),
        Some(end) => format!("{} …", &line[..end]),
        None => format!("(a word of over {WORD_CHARS} characters)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_cut_but_never_in_a_word() {
        assert_eq!(shorten(&"word ".repeat(100)), format!("{}…", "word ".repeat(80)));
        assert_eq!(shorten(&"x".repeat(900)), "x".repeat(900));
        assert!(shorten(&r#""key":"value","#.repeat(500)).ends_with(r#""key":"value …"#));
        assert_eq!(shorten(&"é".repeat(3000)), "(a word of over 2000 characters)");
    }
}
