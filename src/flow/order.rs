//! Which tasks wait for which.
//!
//! Firm edges come from data: within a notebook, any two cells of which one writes what the other
//! touches; across notebooks, a table's writers before its readers. Datasets and flows
//! are ordered as if each had a notebook of its own. Only these edges can make a cycle.
//! Soft edges settle what is left open, and give way where firm ones already decide otherwise.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{DatasetRole, Problem, Task, TaskKind, access::Access, names::Key};

/// For each task, those that it waits for.
struct Graph(BTreeMap<usize, BTreeSet<usize>>);

#[derive(Default)]
struct Users {
    writers: Vec<usize>,
    readers: Vec<usize>,
}

/// In each of `dependencies`, the second task waits for the first.
pub(super) fn connect(tasks: &mut [Task], accesses: &[Access], dependencies: &[(usize, usize)]) {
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
    let mut graph = Graph(BTreeMap::new());
    dependencies.iter().for_each(|(first, then)| graph.add(*first, *then));
    let mut soft = Vec::new();
    let order = Order { tasks, accesses };
    for (key, users) in &users {
        order.of_users(key, users, &mut graph, &mut soft);
    }
    // Running a notebook top to bottom stops at a cell that doesn't parse.
    for (broken, _) in accesses.iter().enumerate().filter(|(_, access)| access.is_unknown) {
        (broken + 1..tasks.len())
            .filter(|later| order.are_together(broken, *later))
            .for_each(|later| graph.add(broken, later));
    }
    break_cycles(&mut graph, tasks);
    // Those from a CREATE go first, and take along what its notebook does before it, such as a DROP.
    soft.sort_unstable();
    for (_, first, then) in soft {
        if graph.0.get(&then).is_none_or(|it| !it.contains(&first))
            && graph.path(first, then).is_none()
        {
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

struct Order<'a> {
    tasks: &'a [Task],
    accesses: &'a [Access],
}

impl Order<'_> {
    /// A soft edge is whether it may wait for those from a CREATE, and then its two ends.
    fn of_users(
        &self,
        key: &Key,
        users: &Users,
        graph: &mut Graph,
        soft: &mut Vec<(bool, usize, usize)>,
    ) {
        let Users { writers, readers } = users;
        let is_namespace = matches!(key, Key::Lakehouse(_) | Key::Schema(_));
        let creates =
            |task: usize| self.accesses.get(task).is_some_and(|it| it.creates.contains(key));
        let role = |task: usize| self.tasks.get(task).and_then(|it| it.dataset);
        // Creating a schema that is there already changes nothing for anyone else.
        let makes_its_own = |user: usize| {
            is_namespace
                && writers
                    .iter()
                    .any(|it| creates(*it) && *it <= user && self.are_together(*it, user))
        };
        for &writer in writers {
            let is_needless = |user: usize| creates(writer) && makes_its_own(user);
            for &reader in readers {
                let is_declared = !is_namespace && role(writer).or(role(reader)).is_some();
                if self.are_together(writer, reader) && !is_declared {
                    graph.add(writer.min(reader), writer.max(reader));
                } else if !is_namespace && self.accesses.get(reader).is_some_and(|it| it.reads_rows)
                {
                    graph.add(writer, reader);
                } else if !is_needless(reader) {
                    soft.push((!creates(writer), writer, reader));
                }
            }
            for &other in writers.iter().filter(|other| **other != writer) {
                let is_first = (!creates(writer), writer) < (!creates(other), other);
                match (role(writer), role(other)) {
                    (Some(DatasetRole::Flow), Some(_)) => {}
                    (Some(_), Some(DatasetRole::Flow)) => graph.add(writer, other),
                    // A flow may stand above its table, and so it can't insist on its place.
                    (Some(DatasetRole::Flow), None) | (None, Some(DatasetRole::Flow))
                        if self.are_together(writer, other) =>
                    {
                        soft.push((true, writer.min(other), writer.max(other)))
                    }
                    _ if self.are_together(writer, other) => {
                        graph.add(writer.min(other), writer.max(other))
                    }
                    _ if is_first && !is_needless(other) => {
                        soft.push((!creates(writer), writer, other))
                    }
                    _ => {}
                }
            }
        }
    }

    fn are_together(&self, a: usize, b: usize) -> bool {
        let notebook = |task: usize| self.tasks.get(task).map(|it| it.notebook.as_os_str());
        notebook(a) == notebook(b)
    }
}

/// Fails each task of a cycle with a message that names it, and takes the cycle's edges away.
fn break_cycles(graph: &mut Graph, tasks: &mut [Task]) {
    for start in graph.tangled(tasks.len()) {
        while let Some(cycle) = graph.path(start, start) {
            let place = |index: &usize| {
                let task = tasks.get(*index)?;
                Some(format!("{} ({})", task.label, task.place()))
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

    /// The tasks that are in a cycle or wait for one, which is none in a sound flow.
    fn tangled(&self, count: usize) -> Vec<usize> {
        let mut waiters = BTreeMap::<usize, Vec<usize>>::new();
        for (then, firsts) in &self.0 {
            firsts.iter().for_each(|first| waiters.entry(*first).or_default().push(*then));
        }
        let mut waiting: BTreeMap<_, _> =
            self.0.iter().map(|(task, firsts)| (*task, firsts.len())).collect();
        let mut free: Vec<_> = (0..count).filter(|task| !waiting.contains_key(task)).collect();
        while let Some(task) = free.pop() {
            for waiter in waiters.remove(&task).unwrap_or_default() {
                let left = waiting.entry(waiter).or_default();
                *left = left.saturating_sub(1);
                free.extend((*left == 0).then_some(waiter));
            }
        }
        waiting.into_iter().filter(|(_, left)| *left > 0).map(|(task, _)| task).collect()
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
