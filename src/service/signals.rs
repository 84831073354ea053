//! Whether a signal is ignored, which `signal-hook` can neither tell nor set.

#![allow(unsafe_code)]

use libc::{SIG_IGN, c_int};

/// True of SIGHUP under `nohup`.
pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == SIG_IGN
    }
}

pub fn ignore(signal: c_int) {
    // SAFETY: no handler is installed, so no code runs in a signal's context.
    unsafe { libc::signal(signal, SIG_IGN) };
}
