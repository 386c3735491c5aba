//! CEL expressions over untyped objects.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use kube_cel::KubeCelExt;
pub use kube_cel::cel::common::ast;
use kube_cel::cel::{self, Context, Program};
use serde::Deserialize;
use serde_json::Value;

use bringup_model::Json;

/// A chain such as `a + b + c` is as deep as it is long, and the parser would overflow the stack on it.
const MAX_OPERATORS: usize = 1000;
/// The server's own budget for one rule is of this order.
const MAX_STEPS: usize = 1_000_000;
const MAX_DOUBLINGS: u32 = 12;
const LOOPS: [&str; 5] = [".all", ".exists", ".exists_one", ".existsOne", ".sortBy"];
/// For each item, the evaluator copies what it has collected so far.
const COLLECTING_LOOPS: [&str; 5] = [".map", ".filter", ".transformList", ".transformMap", ".transformMapEntry"];
/// Each compares all items with all.
const COMPARISONS: [&str; 4] = [".distinct", "sets.contains", "sets.equivalent", "sets.intersects"];

fn is_too_long(text: &str) -> bool {
    let mut code = text.split(['"', '\'']).step_by(2).flat_map(str::chars).filter(|c| "+-*/%.<>=![(?".contains(*c));
    code.nth(MAX_OPERATORS).is_some() || text.len() > 100 * MAX_OPERATORS
}

/// Whether the expression can be evaluated for this value within the limits. The evaluator has none of its own.
pub fn is_affordable(text: &str, value: &Value) -> bool {
    // Each open bracket, with the loops around it and the commas in it.
    let (mut open, mut depth, mut doublings) = (Vec::<(u32, usize)>::new(), 0, 0);
    let (mut longest, mut is_quadratic) = (1, false);
    for (at, mark) in text.match_indices(['(', ')', '[', ']', '{', '}', ',']) {
        let (before, around) = (text[..at].trim_end(), open.last().map_or(0, |(loops, _)| *loops));
        let calls = |names: &[&str]| mark == "(" && names.iter().any(|name| before.ends_with(name));
        match mark {
            "," => open.last_mut().into_iter().for_each(|(_, commas)| *commas += 1),
            ")" => drop(open.pop()),
            "]" | "}" => longest = longest.max(open.pop().map_or(0, |(_, commas)| commas + 1)),
            _ => open.push((around + u32::from(calls(&LOOPS) || calls(&COLLECTING_LOOPS)), 0)),
        }
        depth = open.last().map_or(depth, |(loops, _)| depth.max(*loops));
        is_quadratic |= calls(&COLLECTING_LOOPS) || calls(&COMPARISONS);
        // What these make may be used twice by the next.
        doublings += u32::from(calls(&COLLECTING_LOOPS) || calls(&[".bind", ".replace", ".join", ".flatten"]));
        if calls(&["lists.range"]) {
            let size = text[at + 1..].split(')').next().and_then(|it| it.trim().parse().ok());
            longest = longest.max(size.unwrap_or(usize::MAX));
        }
    }
    let power = depth.max(if is_quadratic { 2 } else { 1 });
    let counts_letters = [".split", ".findAll", ".replace"].iter().any(|name| text.contains(name));
    if power > 1 {
        longest = longest.max(longest_collection(value, counts_letters));
    }
    !is_too_long(text) && doublings <= MAX_DOUBLINGS && longest.saturating_pow(power) <= MAX_STEPS
}

fn longest_collection(value: &Value, counts_letters: bool) -> usize {
    let inner = || value.items("").iter().chain(value.entries("").map(|(_, it)| it));
    let own = value.as_str().filter(|_| counts_letters).map_or_else(|| inner().count(), str::len);
    inner().map(|it| longest_collection(it, counts_letters)).max().unwrap_or_default().max(own)
}

/// Compiled when first used.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Expression {
    pub text: String,
    program: Arc<OnceLock<Result<Program, String>>>,
}

impl From<String> for Expression {
    fn from(text: String) -> Self {
        Self { text, program: Arc::default() }
    }
}

impl Expression {
    fn program(&self) -> Result<&Program, &String> {
        let compile = || {
            if is_too_long(&self.text) {
                return Err(format!("it has more than {MAX_OPERATORS} operators"));
            }
            Program::compile(&self.text).map_err(|error| error.to_string())
        };
        self.program.get_or_init(compile).as_ref()
    }

    /// The syntax tree, with its macros expanded.
    pub fn syntax(&self) -> Option<&ast::Expr> {
        Some(&self.program().ok()?.expression().expr)
    }

    pub fn syntax_error(&self) -> Option<&String> {
        self.program().err()
    }

    /// Each key of `variables` is a variable, so for an object they are `metadata`, `spec`, `status` and so on.
    pub fn evaluate(&self, variables: &Value) -> Result<bool, String> {
        match self.execute(variables)? {
            cel::Value::Bool(verdict) => Ok(verdict),
            _ => Err("the result is not a boolean".to_owned()),
        }
    }

    /// The result, if it is a string.
    pub fn render(&self, variables: &Value) -> Option<String> {
        if let cel::Value::String(text) = self.execute(variables).ok()? { Some(text.to_string()) } else { None }
    }

    fn execute(&self, variables: &Value) -> Result<cel::Value, String> {
        if !is_affordable(&self.text, variables) {
            return Err("it would take too long".to_owned());
        }
        let mut context = Context::default().with_all();
        for (name, value) in variables.entries("").filter(|(name, _)| self.text.contains(*name)) {
            context.add_variable_from_value(name, convert(value));
        }
        self.program()?.execute(&context).map_err(|error| error.to_string())
    }

    /// False also where the expression can't be evaluated, as when it reads a field that isn't there yet.
    pub fn holds(&self, variables: &Value) -> bool {
        self.evaluate(variables).unwrap_or_default()
    }
}

/// The crate's own conversion makes whole numbers unsigned, which then can't be added to a literal.
fn convert(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), cel::Value::Int),
        Value::String(text) => text.clone().into(),
        Value::Array(items) => items.iter().map(convert).collect::<Vec<_>>().into(),
        Value::Object(map) => {
            map.iter().map(|(key, item)| (key.clone(), convert(item))).collect::<HashMap<_, _>>().into()
        }
    }
}
