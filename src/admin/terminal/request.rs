//! What the thread that reads standard input asks of the control thread.

use crossbeam_channel::Sender;

pub(super) enum TerminalRequest {
    Run(String),
    /// Answered once the lines before it have run, unless they end the server.
    Prompt(Sender<()>),
    /// Tab was pressed at the end of this text.
    Complete(String, Sender<(usize, Vec<String>)>),
    /// Ctrl-C, which the editor takes instead of the signal.
    Quit,
}
