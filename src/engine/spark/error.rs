//! What is wrong with a statement, before and while it runs.

use std::fmt::Display;

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use sqlparser::tokenizer::Span;

use crate::sql::did_you_mean;

pub type Result<T, E = PlanError> = std::result::Result<T, E>;

/// Why a statement can't be planned, and where in its text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct PlanError {
    pub message: String,
    pub span: Option<Span>,
}

impl PlanError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None }
    }

    /// Names something that Spark or another SQL has, and we lack.
    pub fn unsupported(what: impl Display) -> Self {
        Self::new(format!("{what} is not supported."))
    }

    /// Points at `span`, unless the error already points at something inside it.
    pub fn at(mut self, span: Span) -> Self {
        self.span = self.span.or((span != Span::empty()).then_some(span));
        self
    }

    /// Adds the candidate that `name` most resembles, if any is near.
    pub fn suggest<'a>(mut self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        self.message.push_str(&did_you_mean(name, known));
        self
    }
}

impl From<DataFusionError> for PlanError {
    fn from(error: DataFusionError) -> Self {
        Self::new(describe_error(&error))
    }
}

/// A run-time error as one sentence, without DataFusion's prefixes and wrappers.
pub fn describe_error(error: &DataFusionError) -> String {
    let message = match error.find_root() {
        DataFusionError::Execution(message)
        | DataFusionError::Plan(message)
        | DataFusionError::Configuration(message) => message.clone(),
        DataFusionError::NotImplemented(message) => format!("Not supported: {message}"),
        DataFusionError::ResourcesExhausted(message) => format!("Out of memory: {message}"),
        DataFusionError::ArrowError(error, _) => match error.as_ref() {
            ArrowError::ExternalError(source) => source.to_string(),
            ArrowError::CastError(message)
            | ArrowError::ComputeError(message)
            | ArrowError::ParseError(message)
            | ArrowError::InvalidArgumentError(message) => message.clone(),
            other => other.to_string(),
        },
        DataFusionError::External(source) => source.to_string(),
        DataFusionError::IoError(source) => source.to_string(),
        DataFusionError::ObjectStore(source) => source.to_string(),
        other => other.message().into_owned(),
    };
    // DataFusion reports a subquery that it couldn't turn into a join by dumping its plan.
    if message.contains("Physical plan does not support logical expression") {
        return "A subquery in this position is not supported. Write it as a join.".to_owned();
    }
    let mut characters = message.lines().next().unwrap_or_default().trim().chars();
    let mut sentence: String =
        characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect();
    if !sentence.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}
