//! Experience in SQLite, under each player's proven identity.
//!
//! One thread does all the waiting, and takes its jobs in order. The server drops a player before
//! it asks to admit it again, so a load always sees the save before it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use headwater::game::{Admission, Mailbox, PendingSave, Profile, Recipient};
use rusqlite::{Connection, OptionalExtension, Result};

use crate::soldier::Soldier;
use crate::{Cx, Effect};

/// A save and a load for each of the most players that a server can have.
const MAX_JOBS: usize = 1 << 17;
/// How long the database may be locked before a job fails.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

enum Job {
    Load(String, Admission<Soldier>),
    /// It adds, so that one who plays in two windows keeps what both have earned.
    Add {
        identity: String,
        name: String,
        experience: u32,
        _save: PendingSave,
    },
    ListBest(Recipient),
    /// Dropped once all earlier jobs are done.
    #[cfg(test)]
    Mark {
        _done: SyncSender<()>,
    },
}

pub struct Store(SyncSender<Job>);

/// Never the name or the account, which anybody can claim. A guest has none.
fn identity(who: &Profile) -> Option<String> {
    who.subject.as_ref().map(|it| format!("sub:{it}")).or(who.key.map(|it| format!("key:{it}")))
}

impl Store {
    /// The file is opened at the first need.
    pub fn open(file: PathBuf, mailbox: Mailbox<Effect>) -> Self {
        let (sender, jobs) = sync_channel(MAX_JOBS);
        std::thread::spawn(move || serve(&file, &jobs, &mailbox));
        Self(sender)
    }

    pub fn admit(&self, admission: Admission<Soldier>) {
        match identity(admission.profile()) {
            Some(identity) => self.submit(Job::Load(identity, admission)),
            None => admission.admit(Soldier::default()),
        }
    }

    pub fn save(&self, soldier: &Soldier, context: &Cx<'_>) {
        let Some(who) = context.profile(context.id()) else { return };
        if let (Some(identity), experience @ 1..) = (identity(who), soldier.new_experience) {
            self.submit(Job::Add {
                identity,
                name: who.name.clone(),
                experience,
                _save: context.begin_save(),
            });
        }
    }

    /// The answer comes through the mailbox.
    pub fn list_best(&self, asker: Recipient) {
        self.submit(Job::ListBest(asker));
    }

    /// Waits for the jobs so far.
    #[cfg(test)]
    pub fn flush(&self) {
        let (_done, is_done) = sync_channel(0);
        self.submit(Job::Mark { _done });
        is_done.recv().expect_err("nothing is ever sent");
    }

    fn submit(&self, job: Job) {
        if self.0.try_send(job).is_err() {
            eprintln!("The database is {MAX_JOBS} jobs behind, so one is lost.");
        }
    }
}

fn serve(file: &Path, jobs: &Receiver<Job>, mailbox: &Mailbox<Effect>) {
    while let Ok(first) = jobs.recv() {
        // One transaction for all that waits, since a commit takes as long for one row as for thousands.
        let mut batch =
            Vec::from_iter(std::iter::once(first).chain(jobs.try_iter().take(MAX_JOBS)));
        #[cfg(test)]
        if batch.iter().all(|job| matches!(job, Job::Mark { .. })) {
            continue;
        }
        if let Err(error) = run(file, &mut batch, mailbox) {
            eprintln!("{}: {error}. {} jobs are lost.", file.display(), batch.len());
        }
    }
}

/// A save counts as done when its job is dropped, which is after the commit.
fn run(file: &Path, batch: &mut Vec<Job>, mailbox: &Mailbox<Effect>) -> Result<()> {
    let database = Connection::open(file)?;
    database.busy_timeout(BUSY_TIMEOUT)?;
    database.execute_batch(
        "BEGIN IMMEDIATE;
         CREATE TABLE IF NOT EXISTS soldiers (identity TEXT PRIMARY KEY, name TEXT, experience INTEGER)",
    )?;
    for job in &*batch {
        if let Job::Add { identity, name, experience, .. } = job {
            database.execute(
                "INSERT INTO soldiers VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET name = ?2, experience = min(experience + ?3, 4294967295)",
                (identity, name, experience),
            )?;
        }
    }
    database.execute_batch("COMMIT")?;
    for job in batch.drain(..) {
        match job {
            Job::Load(identity, admission) => {
                let query = "SELECT experience FROM soldiers WHERE identity = ?1";
                let saved = database.query_row(query, [identity], |row| row.get(0)).optional()?;
                let mut soldier = Soldier::default();
                soldier.saved_experience = saved.unwrap_or(0);
                admission.admit(soldier);
            }
            Job::ListBest(asker) => {
                let query = "SELECT experience || ' ' || name FROM soldiers ORDER BY experience DESC LIMIT 5";
                let mut rows = database.prepare(query)?;
                let lines =
                    rows.query_map((), |row| row.get(0))?.collect::<Result<Vec<String>>>()?;
                // A full mailbox costs only this answer.
                let _ = mailbox.send(asker, Effect::Print(lines.join("\n")));
            }
            _ => {}
        }
    }
    Ok(())
}
