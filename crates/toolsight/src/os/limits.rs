//! Limits on this process's own resources.

use std::io;
use std::time::Duration;

/// From now on, this process ends if it takes more memory or processor time, and leaves no core file.
#[cfg(unix)]
pub fn limit_this_process(memory_bytes: u64, processor_time: Duration) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let lower = |resource, most: u64| {
        let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })
    };
    lower(Resource::Core, 0)?;
    lower(Resource::Cpu, processor_time.as_secs())?;
    // Only Linux counts mapped memory as data. Elsewhere the call may be refused, and the deadline remains.
    lower(Resource::Data, memory_bytes)
        .or_else(|error| if cfg!(target_os = "linux") { Err(error) } else { Ok(()) })?;
    Ok(())
}

/// There are no such limits here. The parent's deadline remains.
#[cfg(not(unix))]
pub fn limit_this_process(_memory_bytes: u64, _processor_time: Duration) -> io::Result<()> {
    Ok(())
}

/// Makes a write past `ulimit -f` fail as on a full disk. By default it ends the process, and every call in flight.
#[cfg(unix)]
pub fn outlive_file_size_limit() {
    use rustix::process::{Resource, Signal, getrlimit};
    use tokio::signal::unix::{SignalKind, signal};

    if getrlimit(Resource::Fsize).current.is_some()
        && let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_io().build()
    {
        // The handler stays after its runtime has gone. Unlike an ignored signal, children do not inherit it.
        let _context = runtime.enter();
        drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw())));
    }
}

/// There is no such limit here.
#[cfg(not(unix))]
pub fn outlive_file_size_limit() {}
