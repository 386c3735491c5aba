//! What a cluster serves, going by its platform and its version alone.

use bringup_model::{ApiResource, Apis, GroupKind, Version};

use crate::ApiFacts;
use crate::Knowledge;

impl ApiFacts {
    pub fn resources(&self) -> impl Iterator<Item = ApiResource> {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", &self.api_version));
        let scoped = self.kinds.iter().map(|it| (it, true)).chain(self.cluster_kinds.iter().map(|it| (it, false)));
        scoped.map(move |((kind, plural), namespaced)| {
            ApiResource::new(GroupKind::new(group, kind), version, plural, namespaced)
        })
    }

    pub fn is_removed_in(&self, version: Version) -> bool {
        self.removed.as_deref().and_then(Version::parse).is_some_and(|removed| removed <= version)
    }

    pub fn is_to_come_in(&self, version: Version) -> bool {
        self.added.as_deref().and_then(Version::parse).is_some_and(|added| added > version)
    }
}

pub fn apis_of(knowledge: &Knowledge, platform: Option<&str>, version: Version) -> Apis {
    let mut apis = Apis::builtin();
    let of_platform = platform.and_then(|name| knowledge.platforms.get(name)).into_iter().flat_map(|it| &it.apis);
    for api in knowledge.apis.iter().chain(of_platform).filter(|api| !api.opt_in) {
        for resource in api.resources() {
            if api.is_removed_in(version) || api.is_to_come_in(version) {
                apis.retain(|other| *other != resource);
            } else {
                apis.add(resource);
            }
        }
    }
    apis
}
