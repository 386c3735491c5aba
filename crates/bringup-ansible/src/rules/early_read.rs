//! An import's arguments are worked out as the playbook is loaded, when no host has variables yet.

use super::undefined_variable::UNDEFINED_VARIABLE;
use crate::eval::Eval;
use crate::findings::PointAt;
use crate::value::Value;
use crate::variables::Layer;

/// `eval` has just evaluated these arguments of a static import.
pub(crate) fn check_import(eval: &mut Eval<'_>, written: &Value) {
    let is_of_host =
        |layer: Layer| layer.is_inventory() || matches!(layer, Layer::SetFact | Layer::Register | Layer::IncludeVars);
    let names: Vec<_> = eval.reads.iter().filter(|read| read.is_direct).map(|read| read.name.clone()).collect();
    for name in names {
        let candidates = eval.candidates(&name);
        let values = written.entries().iter().map(|(_, value)| value).chain([written]);
        let mut templates = values
            .filter(|it| it.mentions(&name))
            .filter_map(|it| if let Value::Lazy(it) = it { Some(it) } else { None });
        if let (Some(first), Some(template)) = (candidates.first(), templates.next())
            && candidates.iter().all(|it| is_of_host(it.layer()))
            && !template.span.text().contains("default")
        {
            let finding =
                UNDEFINED_VARIABLE.error(format!("`{name}` is a host variable, which a static import can't use"));
            let finding = finding
                .label(template.span.clone(), "read as the playbook is loaded")
                .defined(&first.definition, "defined here");
            eval.world.findings.add(
                eval.world.steps,
                (&name, template.id),
                finding.help("use `include_role` or `include_tasks`"),
            );
        }
    }
}
