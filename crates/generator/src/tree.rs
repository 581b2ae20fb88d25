//! A shader as nested text, which knows which pieces may go and which may be replaced.
//!
//! Whatever keeps a shader finite and free of races is fixed text, so shrinking cannot undo it.

use crate::types::Type;

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Text(String),
    /// Pieces that stay together.
    Group(Vec<Node>),
    /// It may be left out.
    Statement(Vec<Node>),
    /// Any other of its type may take its place.
    Expression(Type, Vec<Node>),
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Node::Text(text.to_owned())
    }
}

impl From<String> for Node {
    fn from(text: String) -> Self {
        Node::Text(text)
    }
}

/// A list of nodes, from text and other nodes.
macro_rules! parts {
    ($($part:expr),* $(,)?) => { vec![$($crate::tree::Node::from($part)),*] };
}
pub(crate) use parts;

impl Node {
    fn children(&self) -> &[Node] {
        match self {
            Node::Text(_) => &[],
            Node::Group(parts) | Node::Statement(parts) | Node::Expression(_, parts) => parts,
        }
    }

    fn at(&mut self, path: &[usize]) -> &mut Node {
        match (self, path) {
            (
                Node::Group(parts) | Node::Statement(parts) | Node::Expression(_, parts),
                [first, rest @ ..],
            ) => parts[*first].at(rest),
            (node, _) => node,
        }
    }

    fn write(&self, out: &mut String) {
        match self {
            Node::Text(text) => out.push_str(text),
            _ => self.children().iter().for_each(|child| child.write(out)),
        }
    }

    fn text(&self) -> String {
        let mut text = String::new();
        self.write(&mut text);
        text
    }

    pub(crate) fn indented(&self) -> String {
        let (mut out, mut depth) = (String::new(), 0);
        for line in self.text().lines().map(str::trim) {
            depth -= usize::from(line.starts_with('}'));
            out.extend(std::iter::repeat_n("    ", depth).chain([line, "\n"]));
            depth += usize::from(line.ends_with('{'));
        }
        out
    }

    /// Adds the outermost expressions of type `wanted` that are inside this node.
    fn inner_expressions(&self, wanted: Type, found: &mut Vec<Node>) {
        for child in self.children() {
            match child {
                Node::Expression(ty, _) if *ty == wanted => found.push(child.clone()),
                _ => child.inner_expressions(wanted, found),
            }
        }
    }

    /// What could stand in its place and be simpler.
    fn replacements(&self) -> Vec<Node> {
        match *self {
            Node::Statement(_) => vec![Node::Group(Vec::new())],
            Node::Expression(ty, _) => {
                let mut found = parts![format!("{ty}(0)"), format!("{ty}(1)")];
                found.retain(|constant| constant.text().len() < self.text().len());
                self.inner_expressions(ty, &mut found);
                found
            }
            Node::Text(_) | Node::Group(_) => Vec::new(),
        }
    }

    pub(crate) fn shrink(&mut self, mut still_fails: impl FnMut(&Node) -> bool) {
        let is_statement = |node: &Node| matches!(node, Node::Statement(_));
        while self.shrink_at(&mut Vec::new(), &is_statement, &mut still_fails) {}
        while self.shrink_at(&mut Vec::new(), &|_| true, &mut still_fails) {}
    }

    /// Tries the node at `path`, then what is in it: last first, so uses go before declarations.
    fn shrink_at(
        &mut self,
        path: &mut Vec<usize>,
        is_tried: &dyn Fn(&Node) -> bool,
        still_fails: &mut dyn FnMut(&Node) -> bool,
    ) -> bool {
        if is_tried(self.at(path)) {
            for replacement in self.at(path).replacements() {
                let original = std::mem::replace(self.at(path), replacement);
                if still_fails(self) {
                    self.shrink_at(path, is_tried, still_fails);
                    return true;
                }
                *self.at(path) = original;
            }
        }
        let mut has_shrunk = false;
        for child in (0..self.at(path).children().len()).rev() {
            path.push(child);
            has_shrunk |= self.shrink_at(path, is_tried, still_fails);
            path.pop();
        }
        has_shrunk
    }
}
