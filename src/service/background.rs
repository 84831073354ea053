//! Console commands that would block: each runs on a thread while the rest of its script waits.

use std::thread::{self, JoinHandle};

use crate::console::{Call, Console, JobId, Outcome};

/// The most commands that run at a time. One more is refused.
const MAX_BACKGROUND_JOBS: usize = 8;

/// One console's commands that are running on threads.
#[derive(Default)]
pub struct BackgroundJobs(Vec<(JobId, JoinHandle<String>)>);

impl BackgroundJobs {
    /// Suspends `call`'s script until `work` has returned the text to print.
    pub fn start(
        &mut self,
        call: &mut Call<'_>,
        work: impl FnOnce() -> String + Send + 'static,
    ) -> Outcome {
        if self.0.len() == MAX_BACKGROUND_JOBS {
            return Err(format!(
                "{MAX_BACKGROUND_JOBS} slow commands are running already; try again later"
            ));
        }
        let thread = thread::Builder::new().name("background".into()).spawn(work);
        let thread = thread.map_err(|error| format!("Cannot start a thread: {error}"))?;
        self.0.push((call.suspend(), thread));
        Ok(())
    }

    /// Resumes each script whose command has finished.
    pub fn resume<C>(&mut self, console: &mut Console<C>) {
        for (job, thread) in self.0.extract_if(.., |(_, thread)| thread.is_finished()) {
            console.resume(job, &thread.join().unwrap_or_else(|_| "The command failed".into()));
        }
    }
}
