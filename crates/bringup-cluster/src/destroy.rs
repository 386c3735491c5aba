//! Deletes one object, if the gate lets it.

use bringup_model::{ApiError, Json};
use bringup_plan::Plan;
use bringup_plan::gate::{Deleted, Deletion};

use crate::Cluster;

impl Cluster {
    pub(crate) async fn destroy(&self, _plan: &Plan, deletion: &Deletion) -> Result<Deleted, ApiError> {
        Ok(match self.remove(&deletion.resource, &deletion.key, deletion.uid.as_deref()).await? {
            Some(live) if live.is_terminating() => Deleted::Terminating(live),
            Some(_) => Deleted::Gone,
            None => Deleted::Absent,
        })
    }
}
