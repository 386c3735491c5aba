use bringup_model::{Finding, Json};
use serde_json::Value;

bringup_model::rule! {
    /// A GPU reports memory errors, a narrow PCIe link, throttling, or a fabric that isn't up.
    ///
    /// ## Why it matters
    /// Such a GPU still accepts jobs, and then slows them down or crashes them hours later. A narrow PCIe link is only
    /// a warning if all similar nodes have the same width.
    ///
    /// ## What to do
    /// Drain the node, and reset the GPU or reboot. If the problem returns, contact the vendor.
    pub GPU_UNHEALTHY = "gpu-unhealthy"
}

const RESET: &str = "drain the node, and reset the GPU or reboot";
const REPLACE: &str = "have the GPU replaced";
/// Fields of `nvidia-smi -q -x` that are a fault if they say `Yes`.
const FLAGS: [(&str, &str, &str); 6] = [
    ("remapped_rows.remapped_row_failure", "has run out of spare memory rows", REPLACE),
    ("ecc_errors.aggregate.sram_threshold_exceeded", "has had too many SRAM errors", REPLACE),
    ("remapped_rows.remapped_row_pending", "waits to remap a bad memory row", RESET),
    ("retired_pages.pending_retirement", "waits to retire a bad memory page", RESET),
    ("retired_pages.pending_blacklist", "waits to retire a bad memory page", RESET),
    ("reset_status.reset_required", "needs a reset", RESET),
];
/// Reaching the power cap is what a GPU under load should do.
const SLOWDOWNS: [(&str, &str); 3] =
    [("thermal_slowdown", "heat"), ("hw_power_brake_slowdown", "its power supply"), ("hw_slowdown", "its hardware")];

fn lanes(device: &Value, which: &str) -> Option<u32> {
    device.at("pci.pci_gpu_link_info.link_widths").text(which)?.trim_end_matches('x').parse().ok()
}

pub(crate) fn widest_link<'a>(devices: impl Iterator<Item = &'a Value>) -> Option<u32> {
    devices.filter_map(|device| lanes(device, "current_link_width")).max()
}

pub(crate) fn find(device: &Value, widest_link: Option<u32>) -> Vec<Finding> {
    let id = device.text_or_empty("id");
    let fault = |words: &str, help: &str| GPU_UNHEALTHY.error(format!("has a GPU at {id} that {words}")).help(help);
    let mut all: Vec<_> = FLAGS.iter().filter(|it| device.at(it.0) == "Yes").map(|it| fault(it.1, it.2)).collect();

    let volatile = device.at("ecc_errors.volatile");
    let uncorrectable = volatile.entries("").filter(|(name, _)| name.contains("uncorrectable")).map(|it| it.1);
    let mut counts =
        uncorrectable.chain([volatile.at("double_bit.total")]).filter_map(|it| it.as_str()?.parse::<u64>().ok());
    all.extend(
        counts.any(|count| count > 0).then(|| fault("has had uncorrectable memory errors since its last reset", RESET)),
    );

    let reasons = || device.entries("clocks_event_reasons").chain(device.entries("clocks_throttle_reasons"));
    let slowdown = SLOWDOWNS.iter().find(|(end, _)| reasons().any(|(name, it)| name.ends_with(end) && it == "Active"));
    all.extend(slowdown.map(|(_, by)| fault(&format!("is throttled by {by}"), "check the node's cooling and power")));

    let action = device.text("gpu_recovery_action").filter(|it| !["None", "N/A"].contains(it));
    all.extend(action.map(|action| fault(&format!("asks for the recovery action `{action}`"), RESET)));

    let is_odd = |it: &&str| !["Completed", "Success", "Not Supported", "N/A"].contains(it);
    let fabric = ["fabric.state", "fabric.status"].into_iter().filter_map(|path| device.text(path)).find(is_odd);
    all.extend(fabric.map(|it| fault(&format!("hasn't joined the NVLink fabric ({it})"), "read Fabric Manager's log")));

    match (lanes(device, "current_link_width"), lanes(device, "max_link_width"), widest_link) {
        (Some(own), Some(most), Some(widest)) if own < most.min(widest) => {
            all.push(fault(
                &format!("has {own} PCIe lanes, where others have {widest}"),
                "reseat the GPU or its riser",
            ));
        }
        (Some(own), Some(most), _) if own < most => {
            all.push(GPU_UNHEALTHY.warning(format!("has GPUs that use {own} PCIe lanes, but support {most}")));
        }
        _ => {}
    }
    all
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdicts(device: &Value, widest: u32) -> Vec<String> {
        find(device, Some(widest)).iter().map(|it| format!("{} {}", it.severity, it.message)).collect()
    }

    #[test]
    fn what_a_sound_gpu_under_load_reports_is_no_fault() {
        let device = json!({
            "ecc_errors": {"volatile": {"dram_correctable": "12", "dram_uncorrectable": "0"}, "aggregate": {"dram_uncorrectable": "2"}},
            "remapped_rows": {"remapped_row_unc": "1", "remapped_row_pending": "No"},
            "clocks_event_reasons": {"clocks_event_reason_sw_power_cap": "Active", "clocks_event_reason_hw_slowdown": "Not Active"},
            "fabric": {"state": "Completed", "status": "Success"},
            "gpu_recovery_action": "None",
        });
        assert_eq!(verdicts(&device, 16), [""; 0]);
    }

    #[test]
    fn each_fault_is_found_under_its_old_and_its_new_name() {
        for (device, words) in [
            (json!({"ecc_errors": {"volatile": {"sram_uncorrectable_parity": "1"}}}), "uncorrectable"),
            (json!({"ecc_errors": {"volatile": {"double_bit": {"total": "3"}}}}), "uncorrectable"),
            (json!({"remapped_rows": {"remapped_row_pending": "Yes"}}), "remap"),
            (json!({"clocks_event_reasons": {"clocks_event_reason_sw_thermal_slowdown": "Active"}}), "heat"),
            (json!({"clocks_throttle_reasons": {"clocks_throttle_reason_hw_slowdown": "Active"}}), "throttled"),
            (json!({"fabric": {"state": "In Progress"}}), "In Progress"),
        ] {
            assert!(
                matches!(&verdicts(&device, 16)[..], [only] if only.starts_with("error") && only.contains(words)),
                "{device}"
            );
        }
    }

    #[test]
    fn a_narrow_link_fails_only_beside_a_wider_one() {
        let device = json!({"pci": {"pci_gpu_link_info": {"link_widths": {"max_link_width": "16x", "current_link_width": "8x"}}}});
        assert!(verdicts(&device, 16)[0].starts_with("error") && verdicts(&device, 8)[0].starts_with("warning"));
    }
}
