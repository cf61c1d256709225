//! One attempt at a statement: the tables and files that it has opened, each at one version.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use chrono::DateTime;
use datafusion::{
    arrow::{
        array::RecordBatch,
        datatypes::{DataType, Field, TimeUnit},
    },
    catalog::{MemTable, TableProvider},
    common::DFSchema,
    datasource::provider_as_source,
    execution::SessionState,
    logical_expr::{Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder},
    scalar::ScalarValue,
};
use futures::{FutureExt, future::BoxFuture};
use sqlparser::ast;

use super::{
    Engine, EngineError, Result, Session,
    error::At,
    files::{self, Listing},
    information,
    plan::{PlanError, Planner},
    settings::Settings,
    spark,
};
use crate::{
    lake::{Catalog, Entry, Moment, Monitor, Namespaces, SchemaName, Snapshot, Staging, Table},
    ops::{self, Sample},
    sql::{self, AsOf, Relation, RelationSource, Statement, StatementKind, TableRef},
};

pub(super) struct Attempt<'a> {
    pub(super) engine: &'a Engine,
    pub(super) catalog: &'a Catalog,
    pub(super) session: &'a Session,
    pub(super) statement: &'a Statement,
    pub(super) context: ops::Context,
    /// By the table's folder.
    pinned: HashMap<PathBuf, Snapshot>,
    /// The versions that queries read, as opposed to those that are only written.
    pub(super) read: Vec<(Table, u64)>,
    /// What to tell the user about the table that is being written.
    pub(super) if_it_fails: Option<String>,
    /// The views being planned, outermost first.
    open_views: Vec<String>,
}

/// SQL, with the place from which its names are looked up.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) statement: &'a Statement,
    pub(super) current: &'a SchemaName,
    /// A stored view outlives the session, so it can't use temporary ones.
    pub(super) sees_temporary_views: bool,
}

const MAX_VIEW_DEPTH: usize = 100;

impl<'a> Attempt<'a> {
    pub(super) fn new(
        engine: &'a Engine,
        session: &'a Session,
        statement: &'a Statement,
        monitor: &Monitor,
        spares_memory: bool,
    ) -> Self {
        let mut state = engine.state.clone();
        state.mark_start_execution();
        let names = &mut state.config_mut().options_mut().catalog;
        names.default_catalog.clone_from(&session.current.lakehouse);
        names.default_schema.clone_from(&session.current.schema);
        // DataFusion's hash join can't spill, and its sort-merge join can.
        state.config_mut().options_mut().optimizer.prefer_hash_join = !spares_memory;
        let context = ops::Context {
            state: Arc::new(state),
            staging: Staging::new(session.settings.layout(), monitor.clone(), session.is_dry_run),
            workspace: engine.catalog.workspace().clone(),
            memory: engine.memory,
            shortcuts: session.settings.shortcuts,
            sample: session.is_dry_run.then(Sample::default),
        };
        let (pinned, read, open_views) = Default::default();
        Self {
            engine,
            catalog: &engine.catalog,
            session,
            statement,
            context,
            pinned,
            read,
            if_it_fails: None,
            open_views,
        }
    }

    pub(super) fn state(&self) -> Arc<SessionState> {
        self.context.state.clone()
    }

    pub(super) fn scope(&self) -> Scope<'a> {
        Scope {
            statement: self.statement,
            current: &self.session.current,
            sees_temporary_views: true,
        }
    }

    pub(super) async fn query(
        &mut self,
        query: &ast::Query,
        scope: Scope<'_>,
    ) -> Result<LogicalPlan> {
        let relations = self.relations(scope).await?;
        scope.planned(self.planner(relations, scope).query(query))
    }

    pub(super) fn planner(&self, relations: Vec<LogicalPlan>, scope: Scope<'_>) -> Planner<'_> {
        let variables = scope.sees_temporary_views.then_some(&self.session.variables);
        Planner::new(&self.context.state, relations).with_variables(variables)
    }

    /// The plan of each relation of a statement, by its index.
    pub(super) async fn relations(&mut self, scope: Scope<'_>) -> Result<Vec<LogicalPlan>> {
        let mut plans = Vec::new();
        for relation in &scope.statement.relations {
            plans.push(self.relation(relation, scope).await.at(&relation.span)?);
        }
        Ok(plans)
    }

    /// The table that a statement is to write or describe.
    pub(super) fn table(&self, table: &TableRef, scope: Scope<'_>) -> Result<Table> {
        let table_of = || match table {
            TableRef::Path { path, .. } => {
                Ok(self.catalog.table_at(path, &scope.current.lakehouse)?)
            }
            _ if scope.sees_temporary_views
                && self.session.temporary_view(table.bare()).is_some() =>
            {
                Err(EngineError::sql(format!("{table} is a temporary view, not a table")))
            }
            TableRef::Named(name) => Ok(self.catalog.table(&self.entry(name, scope)?)?),
        };
        table_of().at(&table.span())
    }

    pub(super) fn entry(&self, name: &sql::Name, scope: Scope<'_>) -> Result<Entry> {
        let found = self.catalog.get(&self.catalog.resolve_table(name, scope.current)?);
        found.map_err(|error| match name.bare() {
            Some(bare) if self.session.temporary_view(Some(bare)).is_some() => {
                EngineError::sql(format!("A stored view can't read the temporary view {bare}"))
            }
            Some(bare) if !error.to_string().ends_with('?') => EngineError::sql(format!(
                "{error}{}",
                sql::did_you_mean(bare, self.session.temporary_view_names())
            )),
            _ => error.into(),
        })
    }

    /// The same version however often it is asked for.
    pub(super) async fn snapshot(&mut self, table: &Table) -> Result<Snapshot> {
        if let Some(snapshot) = self.pinned.get(table.folder()) {
            return Ok(snapshot.clone());
        }
        let snapshot = table.snapshot().await?;
        self.pinned.insert(table.folder().to_owned(), snapshot.clone());
        Ok(snapshot)
    }

    pub(super) async fn snapshot_as_of(
        &mut self,
        table: &TableRef,
        as_of: Option<&AsOf>,
        scope: Scope<'_>,
    ) -> Result<Snapshot> {
        let table = self.table(table, scope)?;
        match as_of {
            Some(as_of) => Ok(table.snapshot_at(self.as_of(as_of, scope)?).await?),
            None => self.snapshot(&table).await,
        }
    }

    pub(super) async fn list_files(
        &self,
        path: &str,
        options: &[(String, String)],
        scope: Scope<'_>,
    ) -> Result<Listing> {
        let (path, options) =
            (self.catalog.local_path(path, &scope.current.lakehouse)?, options.to_vec());
        let mode = spark::Mode::current();
        let list = move || mode.within(|| files::list(&path, &options));
        Ok(tokio::task::spawn_blocking(list).await??)
    }

    pub(super) async fn files(&self, listing: Listing, scope: Scope<'_>) -> Result<LogicalPlan> {
        let monitor = self.context.monitor().clone();
        // A query may name `_rescued_data` through a temporary view's `*`.
        let readers = [scope.statement].into_iter();
        let readers = readers.chain(scope.sees_temporary_views.then_some(self.statement));
        let listing =
            readers.fold(listing, |files, it| files.read_by(it.source.slice(it.span.clone())));
        scan("files", Arc::new(tokio::task::spawn_blocking(move || listing.open(&monitor)).await??))
    }

    /// Boxed, because a view's relations come back here.
    pub(super) fn relation<'b>(
        &'b mut self,
        relation: &'b Relation,
        scope: Scope<'b>,
    ) -> BoxFuture<'b, Result<LogicalPlan>> {
        async move {
            match &relation.source {
                RelationSource::Files { path, options } => {
                    self.files(self.list_files(path, options, scope).await?, scope).await
                }
                RelationSource::Changes { table, first, last } => {
                    let table = self.table(table, scope)?;
                    let snapshot = self.snapshot(&table).await?;
                    let last = last.as_ref().map(|last| self.moment(last, scope)).transpose()?;
                    let versions = table
                        .versions_between(self.moment(first, scope)?, last, snapshot.version())
                        .await?;
                    self.read.push((table, snapshot.version()));
                    scan("changes", ops::table_changes(&snapshot, versions).await?)
                }
                RelationSource::Table { table, as_of } => {
                    if let Some(rows) = information::rows(self, table, scope).await? {
                        return scan(
                            "information",
                            Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]])?),
                        );
                    }
                    if as_of.is_none()
                        && let Some(plan) = self.view(table, scope).await?
                    {
                        return Ok(plan);
                    }
                    let snapshot = self.snapshot_as_of(table, as_of.as_ref(), scope).await?;
                    self.read.push((snapshot.table().clone(), snapshot.version()));
                    scan(&snapshot.table().to_string(), ops::provider(&snapshot)?)
                }
            }
        }
        .boxed()
    }

    /// `None` if the reference is to a table.
    pub(super) async fn view(
        &mut self,
        table: &TableRef,
        scope: Scope<'_>,
    ) -> Result<Option<LogicalPlan>> {
        let (TableRef::Named(name), session) = (table, self.session) else { return Ok(None) };
        if let Some(view) =
            session.temporary_view(name.bare()).filter(|_| scope.sees_temporary_views)
            && let StatementKind::CreateView(create) = &view.statement.kind
        {
            let scope = Scope {
                statement: &view.statement,
                current: &view.context,
                sees_temporary_views: true,
            };
            let plan = self.view_query(name.last(), &create.query, &create.columns, scope);
            let plan = view.mode.during(plan).await;
            return plan.map(Some).map_err(|error| error.within(format!("the view {name}")));
        }
        let entry = self.entry(name, scope)?;
        if !entry.is_view {
            return Ok(None);
        }
        let view = self.catalog.view(&entry)?;
        let plan = async {
            let statements = sql::parse(&view.query)?;
            let [statement @ Statement { kind: StatementKind::Query(query), .. }] =
                statements.as_slice()
            else {
                return Err(EngineError::sql("Its text is not one query"));
            };
            let scope = Scope { statement, current: &view.context, sees_temporary_views: false };
            let (name, mode) = (entry.name.to_string(), Settings::mode_of_view(&view.settings)?);
            mode.during(self.view_query(&name, query, &view.columns, scope)).await
        };
        plan.await.map(Some).map_err(|error| error.within(format!("the view {name}")))
    }

    /// `columns` are new names for the query's columns, or none.
    pub(super) async fn view_query(
        &mut self,
        name: &str,
        query: &ast::Query,
        columns: &[String],
        scope: Scope<'_>,
    ) -> Result<LogicalPlan> {
        if self.open_views.iter().any(|open| sql::same_name(open, name)) {
            return Err(EngineError::sql(format!("The view {name} reads itself")));
        } else if self.open_views.len() >= MAX_VIEW_DEPTH {
            return Err(EngineError::sql(format!(
                "Views may be nested at most {MAX_VIEW_DEPTH} deep"
            )));
        }
        self.open_views.push(name.to_owned());
        let plan = self.query(query, scope).await?;
        self.open_views.pop();
        let given = plan.schema().columns();
        let names = if columns.is_empty() {
            given.iter().map(|it| it.name.clone()).collect()
        } else {
            columns.to_vec()
        };
        if names.len() != given.len() {
            return Err(EngineError::sql(format!(
                "The view names {} columns, and its query gives {}",
                names.len(),
                given.len()
            )));
        } else if let Some(name) = sql::repeated_name(&names) {
            return Err(EngineError::sql(format!(
                "The view has two columns called \"{name}\". Rename one with AS."
            )));
        }
        let renamed =
            given.into_iter().zip(names).map(|(column, name)| Expr::Column(column).alias(name));
        Ok(LogicalPlanBuilder::from(plan).project(renamed)?.build()?)
    }

    pub(super) fn as_of(&self, as_of: &AsOf, scope: Scope<'_>) -> Result<Moment> {
        let (AsOf::Version(value) | AsOf::Timestamp(value)) = as_of;
        match (as_of, self.moment(value, scope)?) {
            (AsOf::Version(_), Moment::Time(_)) => {
                Err(EngineError::sql("A version is a whole number"))
            }
            (AsOf::Timestamp(_), Moment::Version(_)) => {
                Err(EngineError::sql("Expected a timestamp, found a number"))
            }
            (_, moment) => Ok(moment),
        }
    }

    /// A whole number is a version, and anything else a timestamp.
    fn moment(&self, value: &ast::Expr, scope: Scope<'_>) -> Result<Moment> {
        let (state, nothing) = (&self.context.state, DFSchema::empty());
        let value = scope.planned(self.planner(Vec::new(), scope).expr(value, &nothing))?;
        let given = value.get_type(&nothing)?;
        let timestamp = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
        let wanted = if given.is_integer() { DataType::Int64 } else { timestamp };
        let value =
            scope.planned(spark::assign(value, &given, &Field::new("AS OF", wanted, true)))?;
        let value =
            state.create_physical_expr(value, &nothing)?.evaluate(&one_row()?)?.into_array(1)?;
        let moment = match ScalarValue::try_from_array(&value, 0)? {
            ScalarValue::Int64(Some(version)) => u64::try_from(version).ok().map(Moment::Version),
            ScalarValue::TimestampMicrosecond(Some(micros), _) => {
                DateTime::from_timestamp_micros(micros).map(Moment::Time)
            }
            _ => None,
        };
        moment.ok_or_else(|| EngineError::sql("Expected a version from 0 up, or a timestamp"))
    }
}

impl Scope<'_> {
    /// Turns the planner's lines and columns into bytes of this scope's text.
    pub(super) fn planned<T>(&self, outcome: Result<T, PlanError>) -> Result<T> {
        outcome.map_err(|PlanError { message, span }| EngineError {
            span: span.and_then(|span| self.statement.source.range(span)),
            ..EngineError::sql(message)
        })
    }
}

fn scan(name: &str, table: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
    let name = datafusion::common::TableReference::bare(name);
    Ok(LogicalPlanBuilder::scan(name, provider_as_source(table), None)?.build()?)
}

fn one_row() -> Result<RecordBatch> {
    let options = datafusion::arrow::array::RecordBatchOptions::new().with_row_count(Some(1));
    Ok(RecordBatch::try_new_with_options(DFSchema::empty().inner().clone(), Vec::new(), &options)?)
}
