//! Console commands that would block: each runs on a thread while the rest of its script waits.

use std::thread::{
    JoinHandle, {self},
};

use crate::console::{Call, Console, JobId, Outcome};

/// The most errands at a time. One more is refused.
const MAX_ERRANDS: usize = 8;

/// The errands under way for one console.
#[derive(Default)]
pub struct Errands(Vec<(JobId, JoinHandle<String>)>);

impl Errands {
    /// Suspends `call`'s script until `work` has returned the text to print.
    pub fn start(
        &mut self,
        call: &mut Call<'_>,
        work: impl FnOnce() -> String + Send + 'static,
    ) -> Outcome {
        if self.0.len() == MAX_ERRANDS {
            return Err(format!(
                "{MAX_ERRANDS} slow commands are running already; try again later"
            ));
        }
        let thread = thread::Builder::new().name("errand".into()).spawn(work);
        let thread = thread.map_err(|error| format!("Cannot start a thread: {error}"))?;
        self.0.push((call.suspend(), thread));
        Ok(())
    }

    /// Lets the scripts go on whose errands are done.
    pub fn resume<C>(&mut self, console: &mut Console<C>) {
        for (job, thread) in self.0.extract_if(.., |(_, thread)| thread.is_finished()) {
            console.resume(job, &thread.join().unwrap_or_else(|_| "The command failed".into()));
        }
    }
}
