//! Lines of logs and events whose cause is known.

use bringup_model::{Finding, glob};
use serde::Deserialize;

use crate::Knowledge;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    /// Parts of a line, any of which is enough. `*` is any text.
    lines: Vec<String>,
    /// Parts that make such a line harmless.
    #[serde(default)]
    unless: Vec<String>,
    cause: String,
    fix: String,
    /// Whether no further try can succeed until someone acts.
    #[serde(default, rename = "final")]
    is_final: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Recognised<'a> {
    pub name: &'a str,
    signature: &'a Signature,
    line: &'a str,
}

impl Signature {
    fn matches(&self, line: &str) -> bool {
        let has = |part: &String| glob(&format!("*{part}*"), line);
        self.lines.iter().any(has) && !self.unless.iter().any(has)
    }

    pub(crate) fn fault(&self, name: &str) -> Option<String> {
        self.matches("").then(|| format!("the log signature `{name}` would match every line"))
    }
}

impl Knowledge {
    /// A final one goes first. Otherwise the earliest does, since later errors tend to follow from it.
    pub fn signature_in<'a>(&'a self, lines: impl IntoIterator<Item = &'a str>) -> Option<Recognised<'a>> {
        let found = lines.into_iter().flat_map(|line| {
            let matching = self.log_signatures.iter().filter(move |(_, signature)| signature.matches(line));
            matching.map(move |(name, signature)| Recognised { name, signature, line })
        });
        found.min_by_key(|it| !it.signature.is_final)
    }

    /// Whether a container that has logged this will fail again until someone acts.
    pub fn is_hopeless(&self, log: &[String]) -> bool {
        self.signature_in(log.iter().map(String::as_str)).is_some_and(|found| found.signature.is_final)
    }
}

impl Recognised<'_> {
    pub fn explain(self, mut finding: Finding) -> Finding {
        let line = self.line.trim();
        finding.message = format!("{}: {}", finding.message, self.signature.cause);
        if !finding.notes.iter().any(|note| note.contains(line)) {
            finding.notes.push(format!("an earlier line of the log says: {line}"));
        }
        finding.help(&self.signature.fix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_in(lines: &[&str]) -> Option<String> {
        Knowledge::builtin().signature_in(lines.iter().copied()).map(|it| it.name.to_owned())
    }

    #[test]
    fn each_spelling_of_a_completions_status_is_told_from_the_others() {
        for (status, name) in [
            ("with error 4, opcode 0", Some("pcie-acs")),
            ("with status=4 opcode=0", Some("pcie-acs")),
            ("with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0)", Some("rdma-unreachable")),
            ("with error 12, opcode 4, len 4", Some("rdma-unreachable")),
            ("with status=5 opcode=4", None),
        ] {
            let line = format!("NCCL WARN NET/IB : Got completion from peer 10.0.0.4<12> {status}");
            assert_eq!(name_in(&[&line]).as_deref(), name, "{status}");
        }
    }

    #[test]
    fn lines_that_only_sound_grave_are_no_cause() {
        let lines = [
            "ERROR: Unable to load the kernel module 'nvidia.ko'. This happens if another driver, such as nouveau, is present, \
             or no NVIDIA device installed in this system is supported by this release",
            "warning: the compiler differs from the one used to build the kernel",
            "nvidia: module verification failed: signature and/or required key missing - tainting kernel",
            "request to query NVSwitch device information failed with error:WARNING Nothing to do [NV_WARN_NOTHING_TO_DO]",
            "NCCL INFO Using network Socket",
            "NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, retrying 1/34",
            "NVRM: Xid (PCI:0000:3b:00): 13, Graphics Exception",
        ];
        assert_eq!(name_in(&lines), None);
    }

    #[test]
    fn a_final_cause_goes_before_an_earlier_one_that_may_pass() {
        let lines = ["Failed to initialize NVML: Unknown Error", "modprobe: ERROR: Key was rejected by service"];
        assert_eq!(name_in(&lines).as_deref(), Some("secure-boot"));
    }
}
