//! The statements of declarative pipelines: streaming tables, materialized views and flows.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sqlparser::ast::{Expr, Query};

use super::{CreateTable, Name};

/// Running its statement declares a dataset and brings it up to date, however CREATE is spelled.
#[derive(Debug, Clone)]
pub struct Dataset {
    /// With no query. A column's type may be left for the query to give.
    pub table: CreateTable,
    pub expectations: Vec<Expectation>,
    /// Left out of listings.
    pub is_private: bool,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub enum Content {
    /// A streaming table. Named flows may fill it too.
    Stream(Option<FlowBody>),
    View {
        query: Box<Query>,
        policy: RefreshPolicy,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DatasetKind {
    StreamingTable,
    MaterializedView,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefreshPolicy {
    Auto,
    /// A query that can never be incremental is an error.
    Incremental,
    /// So is a refresh that can't be.
    Strict,
    Full,
}

#[derive(Debug, Clone)]
pub struct Expectation {
    pub name: String,
    pub condition: Expr,
    pub span: Range<usize>,
    pub action: OnViolation,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnViolation {
    #[default]
    Warn,
    Drop,
    Fail,
}

/// CREATE FLOW, or APPLY CHANGES, whose flow has no name.
#[derive(Debug, Clone)]
pub struct CreateFlow {
    pub name: Option<String>,
    pub target: Name,
    /// The flows that must have run first.
    pub after: Vec<Name>,
    pub body: FlowBody,
}

#[derive(Debug, Clone)]
pub struct FlowBody {
    /// It runs once, and again only after a full refresh.
    pub is_once: bool,
    /// The rows to append, the events, or the snapshot.
    pub query: Box<Query>,
    pub action: FlowAction,
}

#[derive(Debug, Clone)]
pub enum FlowAction {
    /// By the names of the columns.
    Append,
    Capture(Box<Capture>),
}

/// AUTO CDC. Its expressions are over the columns of the flow's query.
#[derive(Debug, Clone)]
pub struct Capture {
    pub keys: Vec<Name>,
    /// `None` for FROM SNAPSHOT.
    pub sequence: Option<Expr>,
    pub deletes_when: Option<Expr>,
    pub truncates_when: Option<Expr>,
    /// The columns in which NULL keeps the old value.
    pub ignores_nulls_in: Option<ColumnSet>,
    pub columns: ColumnSet,
    /// SCD type 2: the columns whose change opens a version. `None` is type 1.
    pub history: Option<ColumnSet>,
    pub span: Range<usize>,
}

#[derive(Debug, Clone)]
pub enum ColumnSet {
    AllExcept(Vec<Name>),
    Only(Vec<Name>),
}

impl Dataset {
    pub fn kind(&self) -> DatasetKind {
        match self.content {
            Content::Stream(_) => DatasetKind::StreamingTable,
            Content::View { .. } => DatasetKind::MaterializedView,
        }
    }
}

impl DatasetKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::StreamingTable => "streaming table",
            Self::MaterializedView => "materialized view",
        }
    }
}

impl OnViolation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warn => "warn",
            Self::Drop => "drop",
            Self::Fail => "fail",
        }
    }
}
