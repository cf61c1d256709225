//! Every statement that Lakebook runs.

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use sqlparser::ast::{DataType, Expr, Query, TableFactor};

use super::{
    CreateFlow, Dataset, DatasetKind, Expectation, Name, Parameter, Relation, Source, TableRef,
};

#[derive(Debug, Clone)]
pub struct Statement {
    pub kind: StatementKind,
    /// Everything its queries and subqueries read, which they name by index.
    pub relations: Vec<Relation>,
    /// The whole text that it came from. Every span refers to this.
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

#[derive(Debug, Clone)]
pub enum StatementKind {
    Query(Box<Query>),
    CreateNamespace {
        level: Level,
        name: Name,
        if_not_exists: bool,
        comment: Option<String>,
    },
    CommentOnNamespace {
        level: Level,
        name: Name,
        comment: Option<String>,
    },
    DropNamespace {
        level: Level,
        name: Name,
        if_exists: bool,
        cascade: bool,
    },
    CreateTable(CreateTable),
    AlterTable {
        table: TableRef,
        changes: Vec<TableChange>,
    },
    RenameTable {
        name: Name,
        to: Name,
    },
    DropTable {
        name: Name,
        /// What it must be, if the statement says.
        kind: Option<DatasetKind>,
        if_exists: bool,
    },
    CreateView(CreateView),
    DropView {
        name: Name,
        if_exists: bool,
    },
    Dataset(Box<Dataset>),
    Flow(Box<CreateFlow>),
    Refresh {
        name: Name,
        kind: DatasetKind,
        is_full: bool,
    },
    Insert(Insert),
    CopyInto(CopyInto),
    ChangeRows(Box<ChangeRows>),
    Optimize(Optimize),
    Vacuum {
        table: TableRef,
        retain_hours: Option<f64>,
        is_dry_run: bool,
    },
    Restore {
        table: TableRef,
        to: AsOf,
    },
    /// With no level, the name may be a lakehouse's or a schema's.
    Use {
        level: Option<Level>,
        name: Name,
    },
    Set {
        key: String,
        value: String,
    },
    /// Without a key, all settings.
    Reset {
        key: Option<String>,
    },
    /// `SET name = value`, or a widget, whose value `is_default` and yields to any other.
    SetParameter {
        name: String,
        value: Parameter,
        is_default: bool,
    },
    SetVariables(SetVariables),
    DropVariable {
        name: Name,
        if_exists: bool,
    },
    Show(Show),
    Describe {
        table: TableRef,
        aspect: Aspect,
    },
    DescribeNamespace {
        level: Level,
        name: Name,
    },
    DescribeQuery(Box<Query>),
    Explain {
        statement: Box<StatementKind>,
        depth: ExplainDepth,
    },
    /// CACHE TABLE and its kin, which change no answer.
    ClusterAdvice {
        words: &'static str,
        table: Option<TableRef>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Lakehouse,
    Schema,
}

/// What CREATE does when the name is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Skip,
    Replace,
}

/// DECLARE, or SET VAR, which keeps each variable's type.
#[derive(Debug, Clone)]
pub struct SetVariables {
    pub names: Vec<Name>,
    /// Gives at most one row, with a column for each name.
    pub values: Box<Query>,
    pub is_declaration: bool,
    pub replaces: bool,
    /// The value of a DECLARE, if it is known without running anything.
    pub literal: Option<Box<Expr>>,
}

#[derive(Debug, Clone)]
pub struct CreateTable {
    pub table: TableRef,
    pub if_exists: IfExists,
    pub columns: Vec<ColumnDefinition>,
    pub constraints: Vec<Constraint>,
    pub keys: Vec<Key>,
    /// The table whose definition this one starts from. A clone has a `query` for its rows too.
    pub like: Option<PinnedTable>,
    pub location: Option<String>,
    pub partition_by: Vec<Name>,
    pub cluster_by: Vec<Name>,
    pub comment: Option<String>,
    pub properties: Vec<(String, String)>,
    pub query: Option<Box<Query>>,
}

#[derive(Debug, Clone)]
pub struct ColumnDefinition {
    pub name: String,
    pub data_type: DataType,
    pub is_nullable: bool,
    pub comment: Option<String>,
    /// The text of `GENERATED ALWAYS AS (..)`.
    pub generated: Option<String>,
    pub span: Range<usize>,
}

#[derive(Debug, Clone)]
pub struct Constraint {
    pub name: String,
    /// As it was typed, which is how the table stores it.
    pub condition: String,
}

/// A primary or foreign key. As in Databricks, it informs and is not enforced.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    pub columns: Vec<String>,
    /// `None` for the primary key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub references: Option<KeyTarget>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyTarget {
    /// The parts of its name, as they were typed.
    pub table: Vec<String>,
    /// None stands for that table's primary key.
    pub columns: Vec<String>,
}

/// A dotted name here is a field of a struct column.
#[derive(Debug, Clone)]
pub enum TableChange {
    AddColumn { parent: Vec<String>, column: ColumnDefinition, position: Position },
    DropColumn { column: Name, if_exists: bool },
    RenameColumn { column: Name, to: String },
    MoveColumn { column: Name, position: Position },
    CommentColumn { column: Name, comment: String },
    SetNullable { column: Name, is_nullable: bool },
    AddConstraint(Constraint),
    AddKey(Key),
    DropConstraint { name: String, if_exists: bool },
    SetProperties(Vec<(String, String)>),
    UnsetProperty { key: String, if_exists: bool },
    Comment(Option<String>),
    ClusterBy(Vec<Name>),
}

#[derive(Debug, Clone)]
pub enum Position {
    First,
    After(String),
    Last,
}

/// A table at some version, or at its newest.
pub type PinnedTable = (TableRef, Option<AsOf>);

/// A constant expression that picks a version of a table.
#[derive(Debug, Clone)]
pub enum AsOf {
    Version(Box<Expr>),
    Timestamp(Box<Expr>),
}

#[derive(Debug, Clone)]
pub struct CreateView {
    pub name: Name,
    pub if_exists: IfExists,
    pub is_temporary: bool,
    /// New names for the query's columns, or none.
    pub columns: Vec<String>,
    /// Only a temporary view has any. They are tested each time a dataset reads it.
    pub expectations: Vec<Expectation>,
    pub comment: Option<String>,
    pub query: Box<Query>,
    pub query_span: Range<usize>,
}

#[derive(Debug, Clone)]
pub struct Insert {
    pub table: TableRef,
    pub replaces: Replaces,
    /// The columns that `PARTITION (..)` names, each with its value unless the query gives that.
    pub partition: Vec<(Name, Option<Expr>)>,
    pub columns: InsertColumns,
    pub query: Box<Query>,
}

/// The rows that an INSERT takes out.
#[derive(Debug, Clone)]
pub enum Replaces {
    Nothing,
    /// OVERWRITE: all of them, or those of some partitions.
    Everything,
    Where(Box<Expr>, Range<usize>),
}

/// Its files are the statement's only relation.
#[derive(Debug, Clone)]
pub struct CopyInto {
    pub table: TableRef,
    pub columns: InsertColumns,
    pub query: Box<Query>,
    /// `FILES`: paths within the folder. Empty for all.
    pub only: Vec<String>,
    pub pattern: Option<String>,
    /// Loads files again that were loaded before.
    pub is_forced: bool,
    pub evolves_schema: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExplainDepth {
    Physical,
    /// The logical plan as well.
    Extended,
    /// Runs the query, for each step's rows and time.
    Analyze,
}

#[derive(Debug, Clone)]
pub enum InsertColumns {
    ByPosition,
    ByName,
    Listed(Vec<Name>),
}

/// MERGE, UPDATE or DELETE. The last two have no source, and one MATCHED clause for their WHERE.
#[derive(Debug, Clone)]
pub struct ChangeRows {
    pub table: TableRef,
    /// What the expressions call the table.
    pub alias: String,
    pub using: Option<Using>,
    pub clauses: Vec<Clause>,
    pub evolves_schema: bool,
    /// Where the ON or WHERE condition stands.
    pub predicate_span: Option<Range<usize>>,
}

#[derive(Debug, Clone)]
pub struct Using {
    pub source: TableFactor,
    pub on: Expr,
}

#[derive(Debug, Clone)]
pub struct Clause {
    pub when: When,
    pub condition: Option<Expr>,
    pub action: Action,
    pub span: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Matched,
    NotMatched,
    NotMatchedBySource,
}

#[derive(Debug, Clone)]
pub enum Action {
    Update(Assignments),
    Insert(Assignments),
    Delete,
}

#[derive(Debug, Clone)]
pub enum Assignments {
    /// `SET *` or `INSERT *`, but for the columns after `EXCEPT`.
    Star {
        except: Vec<Name>,
    },
    /// `INSERT VALUES (..)` with no column list.
    ByPosition(Vec<Expr>),
    Listed(Vec<(Name, Expr)>),
}

#[derive(Debug, Clone)]
pub struct Optimize {
    pub table: TableRef,
    pub partitions_where: Option<Box<Expr>>,
    pub zorder_by: Vec<Name>,
    pub is_vorder: bool,
    pub is_full: bool,
}

#[derive(Debug, Clone)]
pub enum Show {
    Datasets {
        kind: DatasetKind,
        within: Option<Name>,
    },
    Settings {
        key: Option<String>,
    },
    Functions {
        like: Option<String>,
    },
    /// DESCRIBE FUNCTION
    Function {
        name: Name,
        extended: bool,
    },
    Lakehouses {
        like: Option<String>,
    },
    Schemas {
        within: Option<Name>,
        like: Option<String>,
    },
    Tables {
        views_only: bool,
        within: Option<Name>,
        like: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Aspect {
    Columns { extended: bool },
    ColumnNames,
    Detail,
    CreateStatement,
    Partitions,
    Properties { key: Option<String> },
    History { limit: Option<usize> },
}
