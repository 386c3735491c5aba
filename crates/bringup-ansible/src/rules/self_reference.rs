use std::rc::Rc;

use crate::eval::Eval;
use crate::findings::PointAt;
use crate::jinja::Template;

bringup_model::rule! {
    /// A variable's value reads that same variable, directly or through others.
    ///
    /// ## Why it matters
    /// Only `set_fact` evaluates a value before it stores it. Anywhere else, `timeout: "{{ timeout | default(60) }}"` finds
    /// itself and not an outer `timeout`, and the task fails with "Recursive loop detected in template".
    ///
    /// ## What to do
    /// Give the outer and the inner variable different names, or drop the line if it only passes the value on.
    pub SELF_REFERENCE = "ansible-self-reference"
}

pub(crate) fn self_reference(eval: &mut Eval<'_>, template: &Rc<Template>) {
    let Some(severity) = eval.failure_severity() else { return };
    let site = eval.trail.last().cloned().unwrap_or_else(|| template.whole());
    let name = eval.reads.last().map_or_else(|| site.text().into(), |read| Rc::clone(&read.name));
    let finding = SELF_REFERENCE
        .finding(severity, format!("`{name}` is defined in terms of itself"))
        .label(site.span(), "this reads the variable that is being evaluated")
        .help("give the outer and the inner variable different names");
    let finding = finding.unless_shown(Some(template.span.clone()), "its value");
    eval.report(template.id, &site, finding);
}
