//! What a pod's log says: the script's own records, and NCCL's lines among them.

use bringup_knowledge::Knowledge;
use bringup_model::{Finding, Json};
use serde_json::Value;

use crate::trial::PodLog;

const MARK: &str = "bringup-verify {";
const TCP: &str = "Socket";
const LINES_SHOWN: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) has_started: bool,
    pub(crate) is_done: bool,
    pub(crate) devices: Vec<Value>,
    pub(crate) rdma_ports: i64,
    /// In GB/s.
    pub(crate) bandwidth: Option<f64>,
    /// NCCL's name for it, such as `IB` or `Socket`.
    pub(crate) transport: Option<String>,
    pub(crate) lacks_gpu_direct: bool,
    error: Option<String>,
}

impl Reading {
    pub(crate) fn of(lines: &[String]) -> Self {
        let mut reading = Self::default();
        let (mut is_staged, mut is_direct, mut is_emulated) = (false, false, false);
        for line in lines {
            if let Some(record) = line.find(MARK).and_then(|at| line[at + MARK.len() - 1..].parse::<Value>().ok()) {
                reading.has_started |= record.is_true("started");
                reading.is_done |= record.is_true("done");
                reading.devices.extend(record.get("device").cloned());
                reading.rdma_ports += record.number("rdmaPorts").unwrap_or_default();
                reading.bandwidth = reading.bandwidth.or(record["bandwidth"].as_f64());
                reading.error = reading.error.or(record.text("error").map(str::to_owned));
            } else if let Some((_, name)) = line.split_once("NCCL INFO Using network ") {
                reading.transport = Some(name.trim().to_owned());
            } else if let Some((_, provider)) = line.to_lowercase().split_once("selected provider is ") {
                is_emulated = provider.starts_with("tcp") || provider.starts_with("sockets");
            } else if line.contains("via NET/Socket") {
                reading.transport = Some(TCP.to_owned());
            } else if line.contains("via NET/IB") {
                *(if line.contains("/GDRDMA") { &mut is_direct } else { &mut is_staged }) = true;
            }
        }
        // Libfabric has a provider for TCP too.
        let transport = is_emulated.then(|| TCP.to_owned()).or(reading.transport);
        Self { lacks_gpu_direct: is_staged && !is_direct, transport, ..reading }
    }

    pub(crate) fn is_over_tcp(&self) -> bool {
        self.transport.as_deref() == Some(TCP)
    }
}

impl PodLog {
    pub(crate) fn node(&self) -> &str {
        self.pod.text_or_empty("spec.nodeName")
    }

    pub(crate) fn has_succeeded(&self) -> bool {
        self.pod.at("status.phase") == "Succeeded"
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.pod.at("status.phase") == "Failed"
    }

    /// Adds what the pod says of its failure, and what that is known to mean.
    pub(crate) fn explain(&self, mut finding: Finding, knowledge: &Knowledge) -> Finding {
        let exits = self.pod.items("status.containerStatuses").iter().map(|it| it.at("state.terminated"));
        let said = exits.chain([&self.pod["status"]]).filter_map(|it| it.text("message"));
        let said: Vec<&str> = said.collect();
        finding.notes.extend(said.iter().map(|words| format!("the kubelet says: {words}")));
        let last = &self.lines[self.lines.len().saturating_sub(LINES_SHOWN)..];
        finding.notes.extend(match Reading::of(&self.lines).error {
            Some(error) => Some(format!("the test says: {error}")),
            None if !self.has_failed() && !self.has_succeeded() => Some("it didn't end in time".to_owned()),
            None if last.is_empty() => Some("its log is empty, or can't be read".to_owned()),
            None => Some(format!("its log ends:\n{}", last.join("\n"))),
        });
        match knowledge.signature_in(said.into_iter().chain(self.lines.iter().map(String::as_str))) {
            Some(found) => found.explain(finding),
            None if self.lines.is_empty() && finding.help.is_none() => {
                finding.help("check that `kubectl logs` works for pods on this node")
            }
            None => finding,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Reading {
        Reading::of(&text.lines().map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn records_are_found_among_prefixes_and_other_lines() {
        let reading = read(
            r#"[0] bringup-verify {"started":true,"rdmaPorts":8}
            a:1:1 [0] NCCL INFO Using network IB
            a:1:1 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/0/GDRDMA
            a:1:1 [0] NCCL INFO Channel 01/0 : 8[0] -> 0[0] [receive] via NET/IB/1
            bringup-verify {"device":{"id":"a"}}
            bringup-verify {torn
            bringup-verify {"bandwidth":3.5e2,"done":true}"#,
        );
        assert!(reading.has_started && reading.is_done && !reading.is_over_tcp() && !reading.lacks_gpu_direct);
        assert_eq!((reading.bandwidth, reading.rdma_ports, reading.devices.len()), (Some(350.0), 8, 1));
    }

    #[test]
    fn only_the_network_that_is_used_counts() {
        assert!(read("x NCCL INFO NET/IB : No device found.\nx NCCL INFO Using network Socket").is_over_tcp());
        assert!(!read("x NCCL INFO NET/Socket : Using [0]eth0\nx NCCL INFO Using network Libfabric").is_over_tcp());
        assert!(read("x NCCL INFO Channel 00/0 : 3[0] -> 0[0] [send] via NET/Socket/0").is_over_tcp());
        assert!(read("x NET/OFI Selected Provider is tcp\nx NCCL INFO Using network Libfabric").is_over_tcp());
        assert!(read("x NCCL INFO Channel 00 : 0[0] -> 8[0] [send] via NET/IBext_v8/0").lacks_gpu_direct);
    }
}
