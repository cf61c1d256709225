//! What may run next, and what a failure stops.

use super::Flow;

pub struct Schedule<'a> {
    flow: &'a Flow,
    states: Vec<State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Started,
    Succeeded,
    Stopped,
}

impl<'a> Schedule<'a> {
    pub fn new(flow: &'a Flow) -> Self {
        Self { flow, states: vec![State::Waiting; flow.tasks.len()] }
    }

    /// Takes the first task whose every predecessor has succeeded. A task with a problem is always
    /// ready, since all it does is report that.
    pub fn start_next(&mut self) -> Option<usize> {
        let has_succeeded = |task: &usize| self.states.get(*task) == Some(&State::Succeeded);
        let mut tasks = self.flow.tasks.iter().zip(&self.states);
        let next = tasks.position(|(task, state)| {
            *state == State::Waiting
                && (task.problem.is_some() || task.after.iter().all(has_succeeded))
        })?;
        self.set(next, State::Started);
        Some(next)
    }

    pub fn succeed(&mut self, task: usize) {
        self.set(task, State::Succeeded);
    }

    /// Returns the tasks that can now never run.
    pub fn fail(&mut self, task: usize) -> Vec<usize> {
        self.set(task, State::Stopped);
        let mut skipped = Vec::new();
        let mut causes = vec![task];
        while let Some(cause) = causes.pop() {
            for (index, (task, state)) in self.flow.tasks.iter().zip(&mut self.states).enumerate() {
                if *state == State::Waiting && task.problem.is_none() && task.after.contains(&cause)
                {
                    *state = State::Stopped;
                    skipped.push(index);
                    causes.push(index);
                }
            }
        }
        skipped
    }

    fn set(&mut self, task: usize, state: State) {
        if let Some(slot) = self.states.get_mut(task) {
            *slot = state;
        }
    }
}
