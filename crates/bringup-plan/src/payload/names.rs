//! What a file's name says of when its objects are applied.

use bringup_model::Origin;

use crate::{Item, ItemId};

/// The parts of `0000_LEVEL_COMPONENT_REST`. Levels are text, so `5` and `05` differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileName<'a> {
    pub level: &'a str,
    pub component: &'a str,
    pub rest: &'a str,
}

impl<'a> FileName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (level, rest) = name.strip_prefix("0000_")?.split_once('_')?;
        let (component, rest) = rest.split_once('_')?;
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
        let is_number = !level.is_empty() && level.chars().all(|c| c.is_ascii_digit());
        (is_number && component.split('-').all(is_word)).then_some(Self { level, component, rest })
    }
}

/// An object's place in a payload.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub id: ItemId,
    pub item: &'a Item,
    /// Without its folder.
    pub file: &'a str,
    /// Counts the runs of adjacent files of one level. On an update, each ends before the next begins.
    pub stage: usize,
    /// Counts the runs of adjacent files of one level and component. Each is always applied in order.
    pub chain: usize,
}

impl<'a> Place<'a> {
    pub fn name(&self) -> Option<FileName<'a>> {
        FileName::parse(self.file)
    }

    pub fn stage_name(&self) -> &'a str {
        self.name().map_or(self.file, |name| name.level)
    }
}

/// The items must be in the order of their files. A file whose name has no level is a stage of its own.
pub fn places<'a>(items: impl IntoIterator<Item = (ItemId, &'a Item)>) -> Vec<Place<'a>> {
    let mut places: Vec<Place> = Vec::new();
    for (id, item) in items {
        let Origin::Document { text, .. } = &item.origin else { continue };
        let file = text.source.name.rsplit('/').next().unwrap_or_default();
        let mut place = Place { id, item, file, stage: 0, chain: 0 };
        if let Some(last) = places.last() {
            let is_new_stage = last.stage_name() != place.stage_name();
            let component = |place: &Place<'a>| place.name().map(|name| name.component);
            place.stage = last.stage + usize::from(is_new_stage);
            place.chain = last.chain + usize::from(is_new_stage || component(last) != component(&place));
        }
        places.push(place);
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_needs_a_level_and_a_component_that_ends_in_an_underscore() {
        let parts = |name| FileName::parse(name).map(|it| (it.level, it.component, it.rest));
        assert_eq!(parts("0000_03_config-operator_01_a_b.yaml"), Some(("03", "config-operator", "01_a_b.yaml")));
        for name in ["0000_50_foo.yaml", "0000_x_foo_a.yaml", "0000_50_foo-_a.yaml", "0001_50_foo_a.yaml", "0000__a_b"]
        {
            assert_eq!(parts(name), None, "{name}");
        }
    }
}
