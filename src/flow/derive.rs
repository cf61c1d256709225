//! From notebooks to tasks.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::{
    Flow, Problem, Task, TaskKind,
    access::Access,
    names::{Key, Names, Resource},
    order,
};
use crate::{
    engine::Session,
    lake::{Catalog, Layer},
    sql::{self, Statement},
    workspace::{Cell, CellKind, Notebook, Workspace},
};

/// A SQL cell with its index in its notebook. A notebook that can't be read is one failed cell.
struct ParsedCell {
    index: usize,
    cell: Cell,
    statements: Result<Vec<Statement>, Problem>,
}

/// Runs nothing, and can't fail: whatever is wrong becomes the problem of a task.
pub fn derive(catalog: &Catalog, notebooks: &[PathBuf]) -> Flow {
    let notebooks: Vec<_> =
        notebooks.iter().map(|path| (path, parse(catalog.workspace(), path))).collect();
    let mut names = Names::of(catalog);
    // `USE` may name a lakehouse that a later notebook creates, and so change where a schema goes.
    for _ in 0..2 {
        for (_, cells) in &notebooks {
            let mut session = Session::new(catalog);
            for statement in cells.iter().flat_map(|cell| cell.statements.iter().flatten()) {
                names.expect(statement, &session.current);
                // The pass below reports what fails.
                let _ = session.remember(statement, &names);
            }
        }
    }
    let found = notebooks.into_iter().flat_map(|(path, cells)| tasks_of(path, cells, &names));
    let (mut tasks, mut accesses): (Vec<_>, Vec<_>) = found.unzip();

    let mut views = HashMap::<Key, Vec<Resource>>::new();
    for (view, reads) in accesses.iter().flat_map(|access| &access.views) {
        views.entry(view.clone()).or_default().extend(reads.iter().cloned());
    }
    let qualities: HashMap<_, _> =
        accesses.iter().flat_map(|access| access.qualities.clone()).collect();
    for (task, access) in tasks.iter_mut().zip(&mut accesses) {
        // The diagram shows what the cell names. The order also needs what is behind its views.
        describe(task, access, &qualities);
        access.look_through_views(&mut views, &names);
    }
    order::connect(&mut tasks, &accesses);
    Flow { tasks }
}

fn parse(workspace: &Workspace, path: &Path) -> Vec<ParsedCell> {
    let notebook = match Notebook::load(&workspace.root().join(path)) {
        Ok(notebook) => notebook,
        Err(error) => {
            let problem = Problem { message: error.to_string(), span: None };
            return vec![ParsedCell { index: 0, cell: Cell::default(), statements: Err(problem) }];
        }
    };
    let cells =
        notebook.cells.into_iter().enumerate().filter(|(_, cell)| cell.kind == CellKind::Sql);
    let mut parameters = workspace.parameters().clone();
    let parsed = cells.map(|(index, cell)| {
        let statements = sql::parse_script(&cell.source, &parameters)
            .map_err(|error| Problem { message: error.message, span: Some(error.span) });
        statements.iter().flatten().for_each(|statement| parameters.remember(statement));
        ParsedCell { index, cell, statements }
    });
    parsed.collect()
}

fn tasks_of(notebook: &Path, cells: Vec<ParsedCell>, names: &Names<'_>) -> Vec<(Task, Access)> {
    let mut session = Session::new(names.catalog);
    let mut tasks = Vec::new();
    for ParsedCell { index, cell, statements } in cells {
        let session_before = session.clone();
        let walk = |statements: Vec<Statement>| {
            let mut access = Access::default();
            for statement in &statements {
                access.add(statement, &session, names);
                let remembered = session.remember(statement, names);
                remembered
                    .map_err(|error| Problem { message: error.to_string(), span: error.span })?;
            }
            Ok(access)
        };
        let (access, problem) = match statements.and_then(walk) {
            Ok(access) => (access, None),
            Err(problem) => (Access::guess(&cell.source, &session, names), Some(problem)),
        };
        let Some(kind) = access.kind else { continue };
        let task = Task {
            label: String::new(),
            kind,
            layer: None,
            notebook: notebook.to_owned(),
            cell: index,
            title: cell.title,
            source: cell.source,
            reads: Vec::new(),
            writes: Vec::new(),
            after: Vec::new(),
            inputs: Vec::new(),
            problem,
            session: session_before,
        };
        tasks.push((task, access));
    }
    tasks
}

fn describe(task: &mut Task, access: &Access, qualities: &HashMap<Key, Layer>) {
    let tables: Vec<_> = access.writes.iter().filter(|it| !it.is_namespace()).collect();
    let main = if tables.is_empty() { access.writes.iter().collect() } else { tables };
    task.label = match main.as_slice() {
        [only] if task.kind == TaskKind::Load || task.title.is_empty() => only.short_label.clone(),
        _ if !task.title.is_empty() => task.title.clone(),
        _ => format!(
            "{}, cell {}",
            task.notebook.file_stem().unwrap_or_default().to_string_lossy(),
            task.cell + 1
        ),
    };
    let mut layers = main.iter().map(|it| qualities.get(&it.key).copied().or(it.layer));
    task.layer = layers.next().flatten().filter(|first| layers.all(|other| other == Some(*first)));
    task.writes = access.writes.iter().map(|it| it.label.clone()).collect();
    task.reads = access
        .reads
        .iter()
        .filter(|it| !access.writes_key(&it.key))
        .map(|it| it.label.clone())
        .collect();
}
