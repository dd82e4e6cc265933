//! The signals that we get on Unix: those that stop us, and those that we pass on to a command.

use std::io;
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::emulate_default_handler;
use tokio::signal::unix::{SignalKind, signal};

use crate::locking::lock;

const FORWARDED: [Signal; 6] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];

/// How long we may still take to report on a command that has ended, once we get a signal ourselves.
const TIME_TO_REPORT: Duration = Duration::from_secs(2);

/// Who gets the signals that are sent to us.
#[derive(Clone, Copy, Debug)]
pub(super) enum Recipient {
    /// A child in our own process group.
    Process(Pid),
    Group(Pid),
}

pub(super) static RECIPIENT: Mutex<Option<Recipient>> = Mutex::new(None);

/// From now on, signals go to the [`RECIPIENT`]. While there is none, they end us as usual.
pub(super) fn start_forwarding() {
    static STARTED: OnceLock<io::Result<()>> = OnceLock::new();
    STARTED.get_or_init(|| {
        let heeded = FORWARDED.into_iter().filter(|&signal| !is_ignored(signal));
        let mut signals = SignalsInfo::<WithOrigin>::new(heeded.map(Signal::as_raw))?;
        std::thread::Builder::new().name("signals".into()).spawn(move || {
            for origin in &mut signals {
                let signal = Signal::from_named_raw(origin.signal);
                signal.into_iter().for_each(|signal| forward(signal, origin.process.is_none()));
            }
        })?;
        Ok(())
    });
}

fn forward(signal: Signal, is_from_kernel: bool) {
    let recipient = *lock(&RECIPIENT);
    match recipient {
        // The terminal has sent it to our whole group, and many programs take a second Ctrl-C for "quit now".
        Some(Recipient::Process(_)) if is_from_kernel && matches!(signal, Signal::INT | Signal::QUIT) => {}
        Some(Recipient::Process(child)) => _ = kill_process(child, signal),
        Some(Recipient::Group(leader)) => _ = kill_process_group(leader, signal),
        None => {
            std::thread::sleep(TIME_TO_REPORT);
            let _ = emulate_default_handler(signal.as_raw());
        }
    }
}

/// Completes when we are asked to stop. It listens from the call on, not from the first poll.
pub fn termination() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = (!is_ignored(Signal::HUP)).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// Whether we were started with the signal ignored, as by `nohup`. A handler would undo that for our children too.
fn is_ignored(signal: Signal) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    match mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()) {
        Some(mask) => (mask >> (signal.as_raw() - 1)) & 1 == 1,
        // Without `/proc`, a child shows what it inherits. That is worth a process only for `nohup`.
        None => {
            let mut probe = Command::new("/bin/sh");
            signal == Signal::HUP && probe.args(["-c", "kill -HUP $$"]).status().is_ok_and(|it| it.success())
        }
    }
}
