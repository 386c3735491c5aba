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
const LOOPS: [&str; 9] = [
    ".all",
    ".exists",
    ".exists_one",
    ".existsOne",
    ".map",
    ".filter",
    ".transformList",
    ".transformMap",
    ".transformMapEntry",
];

fn is_too_long(text: &str) -> bool {
    let mut code = text.split(['"', '\'']).step_by(2).flat_map(str::chars).filter(|c| "+-*/%.<>=![(?".contains(*c));
    code.nth(MAX_OPERATORS).is_some() || text.len() > 100 * MAX_OPERATORS
}

/// Whether the expression can be evaluated for this value within the limits. The evaluator has none of its own.
pub fn is_affordable(text: &str, value: &Value) -> bool {
    let (mut open, mut depth) = (Vec::new(), 0);
    for (at, bracket) in text.match_indices(['(', ')']) {
        if bracket == ")" {
            open.pop();
        } else {
            let is_loop = LOOPS.iter().any(|name| text[..at].trim_end().ends_with(name));
            open.push(open.last().unwrap_or(&0) + u32::from(is_loop));
            depth = open.last().map_or(depth, |inner| depth.max(*inner));
        }
    }
    !is_too_long(text) && (depth < 2 || longest_collection(value).saturating_pow(depth) <= MAX_STEPS)
}

fn longest_collection(value: &Value) -> usize {
    let inner = || value.items("").iter().chain(value.entries("").map(|(_, it)| it));
    inner().map(longest_collection).max().unwrap_or_default().max(inner().count())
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
