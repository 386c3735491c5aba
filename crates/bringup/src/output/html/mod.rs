//! What all pages share. Each is one file with no script.

mod markup;

use bringup_model::{Finding, Severity};

use super::mask::Mask;
pub(super) use markup::{Element, tag};

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">",
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">",
    "\n<style>\n",
    include_str!("page.css"),
    "</style>\n",
);

pub(super) fn page(title: &str, body: &Element, mask: &Mask) -> String {
    let mut out = HEAD.to_owned();
    [&tag("title").text(title), body].iter().for_each(|element| element.write(mask, &mut out));
    out + "</html>\n"
}

pub(super) fn section(title: &str, content: impl IntoIterator<Item = Element>) -> Option<Element> {
    let mut content = content.into_iter().peekable();
    content.peek()?;
    Some(tag("section").child(tag("h2").text(title)).children(content))
}

pub(super) fn finding(finding: &Finding) -> Element {
    let summary = tag("summary")
        .child(tag("span").class("badge").with("class", finding.severity).text(finding.severity))
        .child(tag("span").text(&finding.message))
        .child(tag("code").class("aside").text(finding.rule.name));
    let places =
        finding.labels.iter().map(|label| tag("p").child(tag("code").text(&label.span)).text(" ").text(&label.text));
    let advice = finding.notes.iter().chain(&finding.help).map(|words| tag("p").text(words));
    let manifest = finding.manifest.iter().map(|manifest| tag("pre").text(manifest));
    let details = tag("details").class("finding").child(summary).children(places.chain(advice).chain(manifest));
    if finding.severity == Severity::Error { details.with("open", "") } else { details }
}
