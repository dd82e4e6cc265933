//! What a listening socket needs of the system.

use std::io;

use tokio::net::TcpSocket;

/// Lets a restarted server take its port again at once, and hold as many connections as it is told to.
#[cfg(unix)]
pub fn prepare_to_listen(socket: &TcpSocket) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    // The usual soft limit, 1,024 or 256, is spent by a few hundred sessions with their pipes.
    const OPEN_FILES: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
    socket.set_reuseaddr(true)
}

/// Here, to reuse an address would let another program take the port from us.
#[cfg(not(unix))]
pub fn prepare_to_listen(_socket: &TcpSocket) -> io::Result<()> {
    Ok(())
}
