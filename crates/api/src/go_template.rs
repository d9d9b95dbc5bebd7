//! Renders the Go templates of a ClusterClass's patches. Of Cluster API's functions it has the commonest; a template
//! that uses another fails to parse.

use std::{io, thread};

use gtmpl_ng::{Context, Func, FuncError, Limits, Template, Value};
use serde_json::Value as Json;

use crate::abbreviated;

const LONGEST: usize = 10_240;
/// The engine recurses once per level of nesting. Only the pages that it touches take memory.
const STACK: usize = 128 << 20;

const FUNCTIONS: [(&str, Func); 7] = [
    ("default", default),
    ("hasKey", has_key),
    ("quote", quote),
    ("toJson", to_json),
    ("trim", trim),
    ("trimSuffix", trim_suffix),
    ("trunc", trunc),
];

pub fn render(text: &str, data: &Json) -> Result<String, String> {
    if text.len() > LONGEST {
        return Err(format!("it is longer than {LONGEST} bytes"));
    }
    let execute = || {
        let mut template =
            Template::with_limits(Limits::DEFAULT.with_total_iterations(10_000).with_output_bytes(1 << 20));
        template.add_funcs(&FUNCTIONS);
        template.parse(text).map_err(|error| error.to_string())?;
        template.render(&Context::from(from_json(data))).map_err(|error| error.to_string())
    };
    guarded(execute).map_err(|error| error.to_string())?.map_err(|cause| abbreviated(&cause, 250))
}

/// On a thread of its own, neither the caller's stack size nor a panic in the engine matters.
pub(crate) fn guarded(execute: impl FnOnce() -> Result<String, String> + Send) -> io::Result<Result<String, String>> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK).spawn_scoped(scope, execute)?;
        Ok(worker.join().unwrap_or_else(|_| Err("the template engine failed".to_owned())))
    })
}

fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::from),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::Array(items.iter().map(from_json).collect()),
        Json::Object(fields) => {
            Value::Map(fields.iter().map(|(name, value)| (name.clone(), from_json(value))).collect())
        }
    }
}

fn as_json(value: &Value) -> Json {
    match value {
        Value::Bool(value) => Json::Bool(*value),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Json::from),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(as_json).collect(),
        Value::Map(fields) | Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.clone(), as_json(it))).collect()
        }
        _ => Json::Null,
    }
}

fn usage(text: &str) -> FuncError {
    FuncError::Generic(text.to_owned())
}

fn default(arguments: &[Value]) -> Result<Value, FuncError> {
    let [fallback, given] = arguments else { return Err(usage("default takes two values")) };
    let empty = [Json::Null, false.into(), 0.into(), "".into(), Json::Array(Vec::new()), serde_json::json!({})];
    Ok(if empty.contains(&as_json(given)) { fallback } else { given }.clone())
}

fn has_key(arguments: &[Value]) -> Result<Value, FuncError> {
    let [Value::Map(fields), Value::String(name)] = arguments else {
        return Err(usage("hasKey takes a map and a string"));
    };
    Ok(fields.contains_key(name).into())
}

fn quote(arguments: &[Value]) -> Result<Value, FuncError> {
    let [value] = arguments else { return Err(usage("quote takes one value")) };
    Ok(Json::from(value.to_string()).to_string().into())
}

fn to_json(arguments: &[Value]) -> Result<Value, FuncError> {
    let [value] = arguments else { return Err(usage("toJson takes one value")) };
    Ok(as_json(value).to_string().into())
}

fn trim(arguments: &[Value]) -> Result<Value, FuncError> {
    let [Value::String(text)] = arguments else { return Err(usage("trim takes a string")) };
    Ok(text.trim().into())
}

pub(crate) fn trunc(arguments: &[Value]) -> Result<Value, FuncError> {
    let usage = || FuncError::Generic("trunc takes a whole number and a string".into());
    let [Value::Number(count), Value::String(text)] = arguments else { return Err(usage()) };
    let count = count.as_i64().ok_or_else(usage)?;
    let keep = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX).min(text.len());
    let kept = if count < 0 { text.get(text.len() - keep..) } else { text.get(..keep) };
    kept.map(Value::from).ok_or_else(|| FuncError::Generic("trunc would cut a character in two".into()))
}

pub(crate) fn trim_suffix(arguments: &[Value]) -> Result<Value, FuncError> {
    match arguments {
        [Value::String(suffix), Value::String(text)] => Ok(text.strip_suffix(suffix.as_str()).unwrap_or(text).into()),
        _ => Err(FuncError::Generic("trimSuffix takes two strings".into())),
    }
}
