//! Turns a failure or a panic into an error code, and keeps its sentence for the host to ask for.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::types::HwError;

#[derive(Debug)]
pub struct Error(HwError, String);

pub type Result<T> = std::result::Result<T, Error>;

thread_local! {
    static LAST_SENTENCE: RefCell<String> = const { RefCell::new(String::new()) };
}

impl HwError {
    pub(crate) fn because(self, sentence: impl ToString) -> Error {
        Error(self, sentence.to_string())
    }
}

/// What `work` returns, which is never negative, or else an [`HwError`].
pub fn guard(work: impl FnOnce() -> Result<usize>) -> i32 {
    let panicked = |_| Err(HwError::Internal.because("The library has met a fault of its own."));
    match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked) {
        Ok(value) => value.try_into().unwrap_or(i32::MAX),
        Err(Error(code, sentence)) => {
            // A host may call from a thread's destructor, when there is nowhere to keep it.
            let _ = LAST_SENTENCE.try_with(|last| last.replace(sentence));
            code as i32
        }
    }
}

pub fn last_sentence() -> String {
    LAST_SENTENCE.try_with(|last| last.borrow().clone()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code() {
        assert_eq!(guard(|| panic!("on purpose")), HwError::Internal as i32);
        assert_eq!(last_sentence(), "The library has met a fault of its own.");
    }
}
