use bringup_plan::resources::starving_limit;

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// A container's limit of memory or of ephemeral storage is too low for any process to start.
    ///
    /// ## Why it matters
    /// The API server accepts `128m`, which is 128 thousandths of a byte, and `128`, which is 128 bytes. The kubelet
    /// then says that it can't mount a volume, or that the container was killed before it began.
    ///
    /// ## What to do
    /// Give the limit its unit, as in `128Mi`.
    pub LIMIT_TOO_LOW = "limit-too-low"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    for workload in forecast.written_pods() {
        for (path, container) in workload.template.containers() {
            let Some((resource, limit)) = starving_limit(container) else { continue };
            let text = limit.as_str().map_or_else(|| limit.to_string(), str::to_owned);
            let finding = LIMIT_TOO_LOW
                .error(format!("no container of {} can run with a limit of `{text}` of {resource}", workload.item.key));
            let finding = match text.strip_suffix('m') {
                Some(number) => finding.note("`m` stands for millibytes").help(format!("write `{number}Mi`")),
                None if limit.is_number() || text.parse::<f64>().is_ok() => finding
                    .note("a number without a unit is in bytes")
                    .help(format!("give it a unit, as in `{text}Mi`")),
                None => finding.help("raise the limit"),
            };
            let path = path.join("resources.limits").key(resource);
            findings.add_at(workload.id, path, workload.downgrade_if_uncertain(finding));
        }
    }
}
