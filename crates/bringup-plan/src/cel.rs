//! CEL expressions over untyped objects.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::{self, Context, Program};
use serde::Deserialize;
use serde_json::Value;

use bringup_model::Json;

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
        self.program.get_or_init(|| Program::compile(&self.text).map_err(|error| error.to_string())).as_ref()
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
