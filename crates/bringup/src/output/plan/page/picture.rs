//! The diagram as SVG. A box links to its objects, and an arrow to its reasons.

use std::fmt::Write;

use super::layout::{BOX_HEIGHT, BOX_WIDTH, Layout, Point};
use crate::output::html::{Element, tag};
use crate::output::plan::diagram::{Arrow, Diagram, Node};

const LONGEST_LABEL: usize = 24;
const HEAD: f64 = 8.0;
/// The share of its size below which the picture scrolls instead of shrinking.
const LEAST_SCALE: f64 = 0.75;

pub(super) fn of(diagram: &Diagram, has_failed: impl Fn(&Node) -> bool) -> [Element; 2] {
    let layout = Layout::of(diagram);
    let mut arrows: Vec<_> = diagram.arrows.iter().enumerate().collect();
    arrows.sort_by_key(|(_, arrow)| (arrow.is_critical, !arrow.is_soft));
    let boxes =
        diagram.nodes.iter().zip(&layout.boxes).map(|(node, at)| frame(node, *at).class_if(has_failed(node), "failed"));
    let svg = tag("svg")
        .with("viewBox", format!("0 0 {} {}", layout.width, layout.height))
        .with("style", format!("max-width:{}px;min-width:{:.0}px", layout.width, layout.width * LEAST_SCALE))
        .children(arrows.into_iter().map(|(index, arrow)| line(diagram, &layout, index, arrow)))
        .children(boxes);
    let reasons = diagram.arrows.iter().enumerate().map(|(index, arrow)| {
        let heading = tag("strong").text(heading(diagram, arrow));
        let list = tag("ul").children(arrow.reasons.iter().map(|reason| tag("li").text(reason)));
        tag("div").class("reasons").with("id", format!("arrow-{index}")).children([heading, list])
    });
    [tag("div").class("picture").child(svg), tag("div").children(reasons)]
}

fn heading(diagram: &Diagram, arrow: &Arrow) -> String {
    let after = if arrow.is_soft { "if possible after" } else { "after" };
    format!("{} {after} {}", diagram.nodes[arrow.to].label, diagram.nodes[arrow.from].label)
}

fn frame(node: &Node, Point { x, y }: Point) -> Element {
    let (target, (caption, label)) = match node.step {
        Some(step) => (format!("#step-{}", step.0), node.label.split_once(' ').unwrap_or(("", &node.label))),
        None => (format!("#component-{}", node.component), (node.caption.as_str(), node.label.as_str())),
    };
    let shortened = |text: &str| match text.char_indices().nth(LONGEST_LABEL) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    };
    let words =
        |class, drop: f64, text| tag("text").class(class).with("x", x + 10.0).with("y", y + drop).text(shortened(text));
    let shape = tag("rect").with("x", x).with("y", y - BOX_HEIGHT / 2.0).with("rx", 7);
    tag("a").class("box").class_if(node.is_critical, "critical").with("href", target).children([
        tag("title").text(&node.label),
        shape.with("width", BOX_WIDTH).with("height", BOX_HEIGHT),
        words("label", -3.0, label),
        words("caption", 14.0, caption),
    ])
}

fn line(diagram: &Diagram, layout: &Layout, index: usize, arrow: &Arrow) -> Element {
    let mut route = layout.routes[index].clone();
    let last = route.len() - 1;
    route[0].y += port(diagram, layout, index, End::Left);
    route[last].y += port(diagram, layout, index, End::Right);
    let mut path = format!("M{} {:.1}", route[0].x + BOX_WIDTH, route[0].y);
    for (position, pair) in route.windows(2).enumerate() {
        let middle = f64::midpoint(pair[0].x + BOX_WIDTH, pair[1].x);
        _ = write!(path, "C{middle} {:.1} {middle} {2:.1} {} {2:.1}", pair[0].y, pair[1].x - HEAD, pair[1].y);
        _ = write!(path, "H{}", pair[1].x + if position + 1 < last { BOX_WIDTH } else { -2.0 });
    }
    let (tip, back) = if arrow.from < arrow.to {
        (route[last], -HEAD)
    } else {
        (Point { x: route[0].x + BOX_WIDTH, ..route[0] }, HEAD)
    };
    let head = format!("M{} {:.1}l{back} -4.5v9z", tip.x, tip.y);
    let link = tag("a").class("arrow").class_if(arrow.is_soft, "soft").class_if(arrow.is_critical, "critical");
    link.with("href", format!("#arrow-{index}")).children([
        tag("title").text(format!("{}\n{}", heading(diagram, arrow), arrow.reasons[0])),
        tag("path").class("reach").with("d", &path),
        tag("path").class("line").with("d", path),
        tag("path").class("head").with("d", head),
    ])
}

/// Of an arrow, whichever way it points.
#[derive(Clone, Copy)]
enum End {
    Left,
    Right,
}

/// Spreads the arrows that meet one side of a box, in the order of where they lead.
fn port(diagram: &Diagram, layout: &Layout, index: usize, side: End) -> f64 {
    let end = |index: usize| {
        let (Arrow { from, to, .. }, route) = (&diagram.arrows[index], &layout.routes[index]);
        match side {
            End::Left => (*from.min(to), route[1].y),
            End::Right => (*from.max(to), route[route.len() - 2].y),
        }
    };
    let (node, towards) = end(index);
    let (mut above, mut all) = (0.0, 0.0);
    for other in (0..diagram.arrows.len()).filter(|other| end(*other).0 == node) {
        all += 1.0;
        above += f64::from((end(other).1, other) < (towards, index));
    }
    ((above + 0.5) / all - 0.5) * (BOX_HEIGHT - 8.0)
}
