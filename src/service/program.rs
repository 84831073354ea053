//! A server as a whole process: the terminal, signals, the pid file and the exit status.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs, io, panic, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGTTIN, SIGTTOU, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::{signals, startup};
use crate::console::launch::Launch;
use crate::runtime::Error;
use crate::server::rules::Rules;

/// The exit status for a launch line that is wrong in itself.
const USAGE: u8 = 2;
/// The exit status after `restartserver`: EX_TEMPFAIL, since supervisors start again what has failed.
const RESTART: u8 = 75;

/// The process's launch line. If that is wrong, or asks only for help or the version, it is
/// answered here, and the error is the status to exit with.
pub fn read_launch_line() -> Result<Launch, ExitCode> {
    let words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let answer = match Launch::parse(words) {
        Ok(launch) if launch.help => Launch::usage(),
        Ok(launch) if launch.version => format!("headwater {}\n", env!("CARGO_PKG_VERSION")),
        Ok(launch) => return Ok(launch),
        Err(error) => return Err(print_error(error, USAGE.into())),
    };
    Err(io::stdout().write_all(answer.as_bytes()).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// Serves until `quit`, SIGHUP, SIGINT or SIGTERM. Any other end is explained on standard error.
pub fn run(rules: Arc<dyn Rules>, launch: Launch) -> ExitCode {
    serve(rules, launch).unwrap_or_else(fail)
}

/// Explains `error` on standard error, and returns the status to exit with.
pub(crate) fn fail(error: Error) -> ExitCode {
    let is_usage = matches!(error, Error::BadOption { .. });
    print_error(error, if is_usage { USAGE.into() } else { ExitCode::FAILURE })
}

fn print_error(error: impl Display, status: ExitCode) -> ExitCode {
    let _ = writeln!(io::stderr(), "Error: {error}");
    status
}

fn serve(rules: Arc<dyn Rules>, mut launch: Launch) -> Result<ExitCode, Error> {
    // First, so that a signal during start-up is kept until there is a server to stop.
    let hang_up = Some(SIGHUP).filter(|&it| !signals::is_ignored(it));
    let signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up));
    let mut signals = signals.map_err(Error::system("handle signals"))?;
    // In the background, a use of the terminal would otherwise stop every thread.
    [SIGTTIN, SIGTTOU].into_iter().for_each(signals::ignore);
    // A log that outgrows `ulimit -f` should fail its write, like one on a full disk, and not kill
    // us.
    signal_hook::flag::register(SIGXFSZ, Arc::default())
        .map_err(Error::system("handle signals"))?;
    let pid_file = launch.pid_file.take();
    let server = startup::spawn(rules, launch, None)?;
    // Written only after the port is bound, so that a second server cannot overwrite the file of
    // the first.
    let _pid_file = pid_file.map(PidFile::create).transpose()?;

    // The server catches panics on the threads that it starts. This hook is for others, such as a
    // game's.
    let (runtime, print) = (Arc::downgrade(&server.runtime), panic::take_hook());
    panic::set_hook(Box::new(move |panic| {
        if let Some(runtime) = runtime.upgrade() {
            runtime.shared.failure.note(panic.payload());
        }
        print(panic);
    }));

    let runtime = Arc::downgrade(&server.runtime);
    let listener = thread::Builder::new().name("signals".into()).spawn(move || {
        for runtime in signals.forever().map_while(|_| runtime.upgrade()) {
            runtime.interrupt();
        }
    });
    listener.map_err(Error::system("start a thread"))?;
    let shared = Arc::clone(&server.runtime.shared);
    server.wait()?;
    Ok(if shared.stats.control.is_restarting.get() == 1 {
        RESTART.into()
    } else {
        ExitCode::SUCCESS
    })
}

/// Holds the process's id until it is dropped.
struct PidFile(PathBuf);

impl PidFile {
    fn create(path: PathBuf) -> Result<Self, Error> {
        match fs::write(&path, format!("{}\n", std::process::id())) {
            Ok(()) => Ok(Self(path)),
            Err(error) => {
                let expected = format!("give a file that can be written ({error})");
                Err(Error::bad_option("pidfile", path.display(), expected))
            }
        }
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        // The path may be a device or a link, such as /dev/stdout, which must not be removed.
        if fs::symlink_metadata(&self.0).is_ok_and(|file| file.is_file()) {
            let _ = fs::remove_file(&self.0);
        }
    }
}
