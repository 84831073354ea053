//! The prompt on a terminal: line editing, history and Tab completion.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Sender, bounded};
use rustix::process::{Signal, kill_current_process_group};
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{
    Cmd, CompletionType, Config, Context, Editor, EventContext, EventHandler, ExternalPrinter,
    KeyEvent, RepeatCount,
};

use super::input;
use super::request::TerminalRequest;

const PROMPT: &str = "] ";
/// Back to the first column, and clear the line.
pub(super) const ERASE_PROMPT: &str = "\r\x1b[K";
/// Up a line and down again, since the editor adds a line feed to a text without one.
const NOTHING: &str = "\x1b[A\n";
/// For the editor to draw its prompt a last time, so that it can be erased.
const REPAINT_TIME: Duration = Duration::from_millis(20);
const HISTORY_LINES: usize = 1000;
/// How long Tab waits for a control thread that is loading a map.
const COMPLETION_TIMEOUT: Duration = Duration::from_secs(5);

/// Prints above the prompt, and draws the prompt and what was typed again.
pub(super) type AbovePrompt = Box<dyn ExternalPrinter + Send>;

pub(super) fn is_usable() -> bool {
    let plain = matches!(std::env::var("TERM").as_deref(), Ok("dumb" | "cons25" | "emacs"));
    io::stdin().is_terminal() && io::stdout().is_terminal() && !plain && input::in_foreground()
}

/// Starts the thread that edits.
pub(super) fn start(requests: Sender<TerminalRequest>) -> rustyline::Result<AbovePrompt> {
    let config = Config::builder()
        .auto_add_history(true)
        .max_history_size(HISTORY_LINES)?
        .completion_type(CompletionType::List)
        // The process can end in mid-line, with no chance to turn that mode off again.
        .bracketed_paste(false)
        .build();
    let history = MemHistory::with_config(&config);
    let mut editor = Editor::with_history(config, history)?;
    editor.set_helper(Some(TabCompleter(requests.clone())));
    let above_prompt = editor.create_external_printer()?;
    thread::Builder::new().name("stdin".into()).spawn(move || edit(&mut editor, &requests))?;
    Ok(Box::new(above_prompt))
}

pub(super) fn print(above_prompt: &mut AbovePrompt, text: String) {
    let _ = above_prompt.print(text);
}

/// Returns once the editor has shown all that was printed. It queues one text, so by the time it
/// has taken the second of these it has shown everything before the first.
pub(super) fn drain(above_prompt: &mut AbovePrompt) {
    (0..2).for_each(|_| print(above_prompt, NOTHING.to_owned()));
    thread::sleep(REPAINT_TIME);
}

fn edit(
    editor: &mut Editor<TabCompleter, MemHistory>,
    requests: &Sender<TerminalRequest>,
) -> Option<()> {
    let (suspender, suspended) = bounded(1);
    editor.bind_sequence(
        KeyEvent::ctrl('Z'),
        EventHandler::Conditional(Box::new(Suspender(suspender))),
    );
    let mut typed = String::new();
    loop {
        input::await_foreground();
        match editor.readline_with_initial(PROMPT, (&std::mem::take(&mut typed), "")) {
            Ok(line) => requests.send(TerminalRequest::Run(line)).ok()?,
            Err(ReadlineError::Interrupted) if let Ok(line) = suspended.try_recv() => {
                typed = line;
                let _ = kill_current_process_group(Signal::TSTP);
            }
            Err(ReadlineError::Interrupted) => requests.send(TerminalRequest::Quit).ok()?,
            // Ctrl-D. A terminal that is really gone fails at the next prompt.
            Err(ReadlineError::Eof) => {}
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {}
            Err(_) if !input::in_foreground() => {}
            Err(_) => return None,
        }
        let (ready, wait) = bounded(1);
        requests.send(TerminalRequest::Prompt(ready)).ok()?;
        wait.recv().ok()?;
    }
}

/// Ends the line at Ctrl-Z, and passes on what was typed. The editor's own way takes the terminal
/// back as soon as the process goes on, even in the background.
struct Suspender(Sender<String>);

impl rustyline::ConditionalEventHandler for Suspender {
    fn handle(
        &self,
        _: &rustyline::Event,
        _: RepeatCount,
        _: bool,
        context: &EventContext<'_>,
    ) -> Option<Cmd> {
        self.0.try_send(context.line().to_owned()).ok().map(|()| Cmd::Interrupt)
    }
}

struct TabCompleter(Sender<TerminalRequest>);

impl rustyline::completion::Completer for TabCompleter {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let (answer, wait) = bounded(1);
        let _ = self.0.try_send(TerminalRequest::Complete(line[..cursor].to_owned(), answer));
        let (start, mut words) = wait.recv_timeout(COMPLETION_TIMEOUT).unwrap_or((cursor, vec![]));
        if let [only] = words.as_mut_slice() {
            only.push(' ');
        }
        Ok((start, words))
    }
}

impl rustyline::hint::Hinter for TabCompleter {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for TabCompleter {}
impl rustyline::validate::Validator for TabCompleter {}
impl rustyline::Helper for TabCompleter {}
