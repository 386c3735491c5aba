//! The last lines of a container's log.

use std::time::Duration;

use bringup_health::diagnosis::Log;
use tokio::time::timeout;

use crate::Cluster;
use crate::api::encode;

const LINES: usize = 12;
const LINE_CHARS: usize = 400;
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
                let path = format!(
                    "/api/v1/namespaces/{}/pods/{}/log?container={}&previous={previous}&tailLines={LINES}&limitBytes={MAX_BYTES}",
                    encode(log.pod.namespace().unwrap_or_default()),
                    encode(&log.pod.name),
                    encode(&log.container),
                );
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
        timeout(PATIENCE, read).await.unwrap_or_default().trim_end().lines().map(shorten).collect()
    }
}

/// It cuts between words, so that a secret in the line is either masked whole or left out whole.
fn shorten(line: &str) -> String {
    match line.char_indices().nth(LINE_CHARS) {
        Some((end, _)) => format!("{} …", line[..end].rsplit_once(' ').map_or("", |(start, _)| start)),
        None => line.to_owned(),
    }
}
