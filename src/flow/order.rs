//! Which tasks wait for which.
//!
//! Firm edges come from data: within a notebook, any two cells of which one writes what the other
//! touches; across notebooks, a table's writers before its readers. Only these can make a cycle.
//! Soft edges settle what is left open, and give way where firm ones already decide otherwise.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{Problem, Task, TaskKind, access::Access, names::Key};

/// For each task, those that it waits for.
struct Graph(BTreeMap<usize, BTreeSet<usize>>);

#[derive(Default)]
struct Users {
    writers: Vec<usize>,
    readers: Vec<usize>,
}

pub(super) fn connect(tasks: &mut [Task], accesses: &[Access]) {
    let mut users = BTreeMap::<&Key, Users>::new();
    for (task, access) in accesses.iter().enumerate() {
        access.writes.iter().for_each(|it| users.entry(&it.key).or_default().writers.push(task));
        let used = access
            .reads
            .iter()
            .map(|it| &it.key)
            .chain(&access.needs)
            .filter(|key| !access.writes_key(key));
        used.for_each(|key| users.entry(key).or_default().readers.push(task));
    }
    let notebooks: Vec<_> = tasks.iter().map(|task| task.notebook.clone()).collect();
    let are_together = |a: usize, b: usize| notebooks.get(a) == notebooks.get(b);

    let mut graph = Graph(BTreeMap::new());
    let mut soft = Vec::new();
    for (key, Users { writers, readers }) in &users {
        let is_namespace = matches!(key, Key::Lakehouse(_) | Key::Schema(_));
        let creates =
            |task: usize| accesses.get(task).is_some_and(|access| access.creates.contains(key));
        for &writer in writers {
            for &other in readers
                .iter()
                .chain(writers)
                .filter(|other| **other != writer && are_together(writer, **other))
            {
                graph.add(writer.min(other), writer.max(other));
            }
            // Creating a schema that is there already changes nothing for anyone else.
            let makes_its_own = |user: usize| {
                is_namespace
                    && writers
                        .iter()
                        .any(|it| creates(*it) && *it <= user && are_together(*it, user))
            };
            let others = |users: &[usize]| -> Vec<_> {
                users
                    .iter()
                    .copied()
                    .filter(|it| {
                        !(are_together(writer, *it) || creates(writer) && makes_its_own(*it))
                    })
                    .collect()
            };
            for reader in others(readers) {
                let needs_rows =
                    !is_namespace && accesses.get(reader).is_some_and(|it| it.reads_rows);
                if needs_rows {
                    graph.add(writer, reader)
                } else {
                    soft.push((!creates(writer), writer, reader))
                }
            }
            let later = others(writers)
                .into_iter()
                .filter(|other| (!creates(writer), writer) < (!creates(*other), *other));
            soft.extend(later.map(|other| (!creates(writer), writer, other)));
        }
    }
    // Running a notebook top to bottom stops at a cell that doesn't parse.
    for (broken, _) in accesses.iter().enumerate().filter(|(_, access)| access.is_unknown) {
        (broken + 1..tasks.len())
            .filter(|later| are_together(broken, *later))
            .for_each(|later| graph.add(broken, later));
    }
    break_cycles(&mut graph, tasks);
    // Those from a CREATE go first, and take along what its notebook does before it, such as a DROP.
    soft.sort_unstable();
    for (_, first, then) in soft {
        if graph.path(first, then).is_none() {
            graph.add(first, then);
        }
    }

    let kinds: Vec<_> = tasks.iter().map(|task| task.kind).collect();
    for ((index, task), access) in tasks.iter_mut().enumerate().zip(accesses) {
        task.after = graph.0.remove(&index).unwrap_or_default().into_iter().collect();
        let feeds = |earlier: &Access| {
            access.reads.iter().chain(&access.writes).any(|it| earlier.writes_key(&it.key))
        };
        let is_input = |earlier: &usize| {
            kinds.get(*earlier) == Some(&TaskKind::Load)
                && accesses.get(*earlier).is_some_and(feeds)
        };
        task.inputs = task.after.iter().copied().filter(is_input).collect();
    }
}

/// Fails each task of a cycle with a message that names it, and takes the cycle's edges away.
fn break_cycles(graph: &mut Graph, tasks: &mut [Task]) {
    for start in 0..tasks.len() {
        while let Some(cycle) = graph.path(start, start) {
            let place = |index: &usize| {
                let task = tasks.get(*index)?;
                let file = task.notebook.file_name()?.to_string_lossy();
                Some(format!("{} ({file}, cell {})", task.label, task.cell + 1))
            };
            let steps: Vec<_> = cycle.iter().filter_map(place).collect();
            let message = format!("The flow has a cycle: {}", steps.join(" waits for "));
            for (waiter, awaited) in cycle.iter().zip(cycle.iter().skip(1)) {
                graph.0.entry(*waiter).or_default().remove(awaited);
                if let Some(task) = tasks.get_mut(*waiter) {
                    task.problem
                        .get_or_insert_with(|| Problem { message: message.clone(), span: None });
                }
            }
        }
    }
}

impl Graph {
    fn add(&mut self, first: usize, then: usize) {
        self.0.entry(then).or_default().insert(first);
    }

    /// A shortest chain of waiting, of at least one step, with both its ends.
    fn path(&self, waiter: usize, awaited: usize) -> Option<Vec<usize>> {
        let mut reached_from = BTreeMap::new();
        let mut queue = VecDeque::from([waiter]);
        while !reached_from.contains_key(&awaited) {
            let task = queue.pop_front()?;
            for &next in self.0.get(&task).into_iter().flatten() {
                reached_from.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    task
                });
            }
        }
        let mut path = vec![awaited];
        while path.len() == 1 || path.last() != Some(&waiter) {
            path.push(*reached_from.get(path.last()?)?);
        }
        path.reverse();
        Some(path)
    }
}
