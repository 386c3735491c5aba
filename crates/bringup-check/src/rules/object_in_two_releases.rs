use std::collections::BTreeSet;

use bringup_model::{Role, kinds, quoted_list};

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::{Deployer, Purpose};

bringup_model::rule! {
    /// The templates of two charts make the same object, and Helm refuses the second release.
    ///
    /// ## Why it matters
    /// Helm marks each object with one release, and answers "invalid ownership metadata" to any other. bringup merges
    /// identical copies, so only `check --for helm` reports this.
    ///
    /// ## What to do
    /// Switch the object off in all charts but one.
    pub OBJECT_IN_TWO_RELEASES = "object-in-two-releases"
}

pub(super) static CHECK: Check = Check::new(check).only_for(|purpose| purpose == Purpose::For(Deployer::Helm));

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    // One copy of a CRD may be in `crds/`, which Helm doesn't mark.
    let marked = plan.items.active().filter(|(_, it)| it.role == Role::Ordinary && !it.is(&kinds::CRD));
    for (id, item) in marked.filter(|(_, item)| item.release.is_some()) {
        let releases = item.components.iter().filter_map(|index| plan.stack.components[*index].release.as_ref());
        let names: BTreeSet<_> = releases.map(|it| format!("{}/{}", it.namespace, it.name)).collect();
        if names.len() > 1 {
            let names = quoted_list(names);
            let finding = OBJECT_IN_TWO_RELEASES
                .error(format!("{} is in the releases {names}, and Helm lets only one own it", item.key))
                .help("disable the object in all charts but one");
            findings.add_by_cause(names, id, "", finding);
        }
    }
}
