//! Findings as people read them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use bringup_model::{Finding, Label, Severity, quoted_list};

use super::mask::Mask;

pub(super) fn headline(finding: &Finding) -> String {
    match &finding.environments[..] {
        [] => finding.message.clone(),
        names => format!("{} (in {})", finding.message, quoted_list(names)),
    }
}

fn title<'a>(finding: &Finding, mask: &Mask) -> Group<'a> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Remedy => Level::HELP.with_name("remedy"),
        Severity::Note => Level::NOTE,
    };
    Group::with_title(level.primary_title(mask.clean(&headline(finding))).id(finding.rule.name))
}

pub(super) fn render_title(finding: &Finding, mask: &Mask) -> String {
    Renderer::styled().render(&[title(finding, mask)]) + "\n"
}

/// With colours, which the stream takes out again unless it is a terminal.
pub(super) fn render(finding: &Finding, mask: &Mask) -> String {
    let mut group = title(finding, mask);
    let mut shown: Vec<&Label> = Vec::new();
    for label in &finding.labels {
        let is_same =
            |other: &&Label| other.span.range == label.span.range && other.span.source.name == label.span.source.name;
        if !shown.iter().any(is_same) {
            group = excerpt(group, label, shown.is_empty(), mask);
            shown.push(label);
        }
    }
    let invisible = finding.labels.first().filter(|_| finding.is_error()).and_then(|it| it.span.invisible_character());
    if let Some((span, name)) = invisible.filter(|(_, name)| !finding.message.contains(name)) {
        group =
            group.element(Level::NOTE.message(format!("line {} has {name} in column {}", span.line(), span.column())));
    }
    let notes = finding.notes.iter().map(|note| Level::NOTE.message(mask.clean(note)));
    let advice =
        [finding.help.as_deref(), finding.manifest.as_deref()].into_iter().flatten().collect::<Vec<_>>().join("\n");
    let help = (!advice.is_empty()).then(|| Level::HELP.message(mask.clean(advice.trim_end())));
    Renderer::styled().render(&[group.elements(notes.chain(help))]) + "\n\n"
}

fn excerpt<'a>(group: Group<'a>, Label { span, text }: &Label, is_primary: bool, mask: &Mask) -> Group<'a> {
    let path = mask.clean(&span.source.name);
    if span.is_confidential() {
        return group.element(Origin::path(path).line(span.line()).char_column(span.column()));
    }
    let range = span.first_line();
    let original = &span.source.text[range.clone()];
    let line = mask.clean(original);
    let marked = if line == original {
        span.range.start - range.start..span.range.end.min(range.end) - range.start
    } else {
        0..line.len()
    };
    let kind = if is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
    let annotation = kind.span(marked).label((!text.is_empty()).then(|| mask.clean(text)));
    group.element(Snippet::source(line).path(path).line_start(span.line()).annotation(annotation))
}
