//! Unsaved edits go to disk as they are made, and come back after a crash.

use std::collections::HashMap;

use uuid::Uuid;

use super::{NotebookScreen, document::Document, files, history::Change};
use crate::{
    executor::{Ending, EventKind, Job, Keep, RecoveredDraft, SessionId},
    tui::app::{
        App,
        jobs::{Jobs, Purpose},
    },
    workspace::Draft,
};

#[derive(Default)]
pub struct Drafts {
    /// What was last sent to disk for each edited notebook.
    sent: HashMap<SessionId, (Uuid, Draft)>,
    /// The user has quit, and chose what becomes of the edits.
    is_over: bool,
    has_warned: bool,
}

/// Sends what has changed. A notebook's next draft waits for its last, unless this `is_last_chance`.
pub fn keep(screen: &mut NotebookScreen, jobs: &mut Jobs, is_last_chance: bool) {
    let NotebookScreen { documents, drafts, .. } = screen;
    let is_wanted = |it: &&Document| !drafts.is_over || jobs.has(Purpose::Save(it.session));
    let edited: Vec<_> =
        documents.iter().filter(|it| it.needs_saving()).filter(is_wanted).collect();
    drafts.sent.retain(|session, (id, _)| {
        let is_needed = edited.iter().any(|document| document.session == *session);
        if !is_needed {
            jobs.submit(Purpose::KeepDraft(*session), Job::Keep(Keep::Draft(*id, None)));
        }
        is_needed
    });
    for document in edited {
        let purpose = Purpose::KeepDraft(document.session);
        if jobs.has(purpose) && !is_last_chance {
            continue;
        }
        let draft = Draft {
            path: document.has_file.then(|| document.path.clone()),
            base: document.saved.digest(),
            cells: document.cells.iter().map(|cell| cell.content.clone()).collect(),
        };
        let id = match drafts.sent.get(&document.session) {
            Some((_, sent)) if *sent == draft => continue,
            Some((id, _)) => *id,
            None => Uuid::new_v4(),
        };
        drafts.sent.insert(document.session, (id, draft.clone()));
        jobs.submit(purpose, Job::Keep(Keep::Draft(id, Some(draft))));
    }
}

/// For quitting. The draft of a notebook that is being saved stays, in case that fails.
pub fn give_up(app: &mut App) {
    app.notebook.drafts.is_over = true;
}

pub fn receive(app: &mut App, purpose: Purpose, event: EventKind) {
    match event {
        EventKind::DraftsRecovered(drafts) => {
            let names: Vec<_> = drafts.into_iter().filter_map(|it| restore(app, it)).collect();
            if !names.is_empty() {
                app.notify(format!("Recovered unsaved edits in {}.", names.join(", ")));
            }
        }
        EventKind::Ended { ending, .. } if purpose == Purpose::RecoverDrafts => {
            if let Ending::Failed(failure) = ending {
                app.report("Can't recover unsaved edits", &failure.message);
            }
            files::open_first(app);
        }
        EventKind::Ended { ending: Ending::Failed(failure), .. }
            if !app.notebook.drafts.has_warned =>
        {
            app.notebook.drafts.has_warned = true;
            let message = format!("{}\nUntil you save, a crash would lose them.", failure.message);
            app.report("Can't keep a copy of your edits", &message);
        }
        _ => {}
    }
}

/// Gives the notebook's name, unless its file has the edits already.
fn restore(app: &mut App, RecoveredDraft { id, draft, file }: RecoveredDraft) -> Option<String> {
    if draft.cells == file.cells && draft.path.is_some() {
        app.jobs.submit(Purpose::KeepOutputs, Job::Keep(Keep::Draft(id, None)));
        return None;
    }
    let screen = &mut app.notebook;
    let open = screen.documents.iter().find(|it| Some(&it.path) == draft.path.as_ref());
    let is_conflicted = file.digest() != draft.base;
    let shown = screen.current.map(|session| (session, screen.focus));
    let session = match (open.map(|it| (it.session, it.needs_saving())), draft.path.clone()) {
        (Some((session, false)), _) => {
            screen.document_mut(session)?.saved = file;
            session
        }
        (None, Some(path)) => screen.add(path, file)?.session,
        // Of two sets of edits to one file, the second becomes a notebook of its own.
        (Some((_, true)), _) | (None, None) => {
            screen.add_untitled(String::new());
            screen.current?
        }
    };
    if let Some((session, focus)) = shown {
        (screen.current, screen.focus) = (Some(session), focus);
    }
    let document = screen.document_mut(session)?;
    let pairs = document.cells.iter().zip(&draft.cells);
    let first_edited = pairs.take_while(|(old, new)| old.content == **new).count();
    let cells = draft.cells.iter().map(|content| document.open_cell(content.clone())).collect();
    let change = Change::Splice { index: 0, count: document.cells.len(), cells };
    document.perform("the recovery", change, &mut app.jobs);
    document.select(first_edited);
    document.kept.is_loaded = false;
    let remark = if is_conflicted && document.has_file { " (its file has changed)" } else { "" };
    let name = format!("{}{remark}", document.name());
    screen.drafts.sent.insert(session, (id, draft));
    Some(name)
}
