//! Elements of HTML and SVG. Text has one way in, and is masked and escaped on its way out.

use std::fmt::{Display, Write};

use crate::output::mask::Mask;

pub(crate) struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Child>,
}

enum Child {
    Element(Element),
    Text(String),
}

pub(crate) fn tag(name: &'static str) -> Element {
    Element { name, attributes: Vec::new(), children: Vec::new() }
}

impl Element {
    /// Values aren't masked, so they must be the page's own.
    pub(crate) fn with(mut self, attribute: &'static str, value: impl Display) -> Self {
        match self.attributes.iter_mut().find(|(name, _)| *name == attribute) {
            Some((_, words)) => _ = write!(words, " {value}"),
            None => self.attributes.push((attribute, value.to_string())),
        }
        self
    }

    pub(crate) fn class(self, class: &'static str) -> Self {
        self.with("class", class)
    }

    pub(crate) fn class_if(self, applies: bool, class: &'static str) -> Self {
        if applies { self.class(class) } else { self }
    }

    pub(crate) fn text(mut self, text: impl Display) -> Self {
        self.children.push(Child::Text(text.to_string()));
        self
    }

    pub(crate) fn child(self, child: Self) -> Self {
        self.children([child])
    }

    pub(crate) fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children.into_iter().map(Child::Element));
        self
    }

    pub(crate) fn write(&self, mask: &Mask, out: &mut String) {
        _ = write!(out, "<{}", self.name);
        self.attributes.iter().for_each(|(name, value)| _ = write!(out, " {name}=\"{}\"", escape(value)));
        out.push('>');
        for child in &self.children {
            match child {
                Child::Element(element) => element.write(mask, out),
                Child::Text(text) => out.push_str(&escape(&mask.clean(text))),
            }
        }
        _ = write!(out, "</{}>", self.name);
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
