//! Reads what a run would delete.

use std::collections::BTreeSet;

use bringup_model::Fault;
use bringup_plan::Plan;
use bringup_plan::removal::{Candidates, wanted_releases};

use crate::Cluster;

impl Cluster {
    /// Fills in the plan's removal.
    pub async fn survey(&self, plan: &mut Plan) -> Result<(), Fault> {
        self.read(wanted_releases(plan), &mut plan.facts).await?;
        let mut candidates = Candidates::of(plan);
        let mut asked = BTreeSet::new();
        loop {
            let mut queries = candidates.wanted(plan);
            queries.retain(|query| asked.insert(query.clone()));
            if queries.is_empty() {
                candidates.settle(plan);
                return Ok(());
            }
            self.read(queries, &mut plan.facts).await?;
        }
    }
}
