//! helmfile sorts releases into levels by `needs`, and finishes each level before it starts the next.

use bringup_model::Stack;

use super::{Declared, Moment, Unit};
use crate::precedence::Precedence;

pub(super) fn read(stack: &Stack) -> Declared {
    let mut declared = Declared { means: "`needs`", ..Declared::default() };
    let mut needs = Precedence::new(stack.components.len());
    for (index, component) in stack.components.iter().enumerate() {
        declared.add(Unit {
            waits: component.imported.as_ref().is_none_or(|it| it.waits),
            creates_namespace: true,
            ..Unit::new(format!("`{}`", component.name), component.declared.clone())
        });
        declared.homes.insert((component.name.clone(), 0), index);
        for needed in &component.needs {
            let Some(other) = stack.components.iter().position(|other| other.name == needed.value) else { continue };
            needs.put_before(other, index);
            declared.links.push((Moment::Done(other), Moment::Start(index)));
        }
    }
    let levels = needs.levels();
    for (later, level) in levels.iter().enumerate() {
        let just_before = (0..levels.len()).filter(|earlier| levels[*earlier] + 1 == *level);
        declared.links.extend(just_before.map(|earlier| (Moment::Done(earlier), Moment::Start(later))));
    }
    declared
}
