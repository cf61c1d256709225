//! A parallel map that keeps the order of its items and holds only a few of them at a time.

use std::ops::ControlFlow;
use std::sync::mpsc::channel;
use std::thread;

/// Each thread has an item in hand and this many less one waiting, so that it is never idle.
const ITEMS_PER_THREAD: usize = 3;

/// Gives `consume` the result of `work` on each item, until it breaks.
pub(super) fn map_in_order<I: Send, O: Send, B>(
    items: impl Iterator<Item = I>,
    threads: usize,
    work: impl Fn(I) -> O + Sync,
    mut consume: impl FnMut(O) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let work = &work;
    let threads = threads.max(1);
    thread::scope(|scope| {
        // Items are dealt to the threads in turn, and collected in the same turns.
        let mut lanes = Vec::new();
        let mut items = items.fuse();
        let (mut dealt, mut collected) = (0, 0);
        loop {
            while dealt - collected < threads * ITEMS_PER_THREAD
                && let Some(item) = items.next()
            {
                if lanes.len() < threads {
                    let (to_thread, inbox) = channel();
                    let (outbox, from_thread) = channel();
                    scope.spawn(move || inbox.iter().all(|item| outbox.send(work(item)).is_ok()));
                    lanes.push((to_thread, from_thread));
                }
                if let Some((to_thread, _)) = lanes.get(dealt % threads) {
                    // A thread hangs up only by panicking, which the scope passes on.
                    to_thread.send(item).ok();
                }
                dealt += 1;
            }
            let lane = lanes.get(collected % threads).filter(|_| collected < dealt);
            match lane.and_then(|(_, from_thread)| from_thread.recv().ok()) {
                Some(result) => consume(result)?,
                None => return ControlFlow::Continue(()),
            }
            collected += 1;
        }
    })
}
