//! Which user is at the other end of a connection over loopback. Only Linux says.

use std::net::SocketAddr;

/// Whether [`is_our_user`] works here, which shows in whether the kernel knows our own listening socket.
pub(crate) fn can_tell_users_apart(listening: SocketAddr) -> bool {
    socket_at(listening, SocketAddr::new(listening.ip(), 0)).is_some()
}

/// Whether the socket that connects `peer` to `local` is our user's, or root's, from whom nothing can be kept.
pub(crate) fn is_our_user(peer: SocketAddr, local: SocketAddr) -> bool {
    socket_at(peer, local).is_some_and(|socket| socket.is_connected && socket.is_ours)
}

struct Socket {
    is_connected: bool,
    is_ours: bool,
}

/// Asks for one TCP socket, by the messages of `sock_diag(7)`. To read `/proc/net/tcp` takes 10 ms and more.
#[cfg(target_os = "linux")]
fn socket_at(local: SocketAddr, remote: SocketAddr) -> Option<Socket> {
    use std::net::IpAddr;

    use rustix::net::{AddressFamily, SocketFlags, SocketType, netlink, socket_with};

    const REQUEST_BYTES: u32 = 72;
    const SOCK_DIAG_BY_FAMILY: [u8; 2] = 20_u16.to_ne_bytes();
    const NLM_F_REQUEST: [u8; 2] = 1_u16.to_ne_bytes();
    const IPPROTO_TCP: u8 = 6;
    const TCP_LISTEN: u8 = 10;

    let bytes_of = |address: SocketAddr| match address.ip().to_canonical() {
        IpAddr::V4(ip) => (AddressFamily::INET, [&ip.octets()[..], &[0; 12]].concat()),
        IpAddr::V6(ip) => (AddressFamily::INET6, ip.octets().to_vec()),
    };
    let ((family, local_ip), (_, remote_ip)) = (bytes_of(local), bytes_of(remote));
    let request: [&[u8]; 12] = [
        // The header, whose sequence number and sender are 0.
        &REQUEST_BYTES.to_ne_bytes(),
        &SOCK_DIAG_BY_FAMILY,
        &NLM_F_REQUEST,
        &[0; 8],
        // A socket in any state, with these ends, on any interface and with any cookie.
        &[family.as_raw() as u8, IPPROTO_TCP, 0, 0],
        &[0xff; 4],
        &local.port().to_be_bytes(),
        &remote.port().to_be_bytes(),
        &local_ip,
        &remote_ip,
        &[0; 4],
        &[0xff; 8],
    ];
    // The kernel answers during the write, so nothing waits.
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let kernel =
        socket_with(AddressFamily::NETLINK, SocketType::DGRAM, flags, Some(netlink::SOCK_DIAG)).ok()?;
    let mut reply = [0; 256];
    rustix::io::write(&kernel, &request.concat()).and_then(|_| rustix::io::read(&kernel, &mut reply)).ok()?;
    let number = |at: usize| u32::from_ne_bytes(std::array::from_fn(|index| reply[at + index]));
    let (state, user, inode) = (reply[17], number(80), number(84));
    (reply[4..6] == SOCK_DIAG_BY_FAMILY).then(|| Socket {
        // A socket that has been closed has no inode, and counts as root's whoever had it.
        is_connected: state != TCP_LISTEN && inode != 0,
        is_ours: user == 0 || user == rustix::process::geteuid().as_raw(),
    })
}

#[cfg(not(target_os = "linux"))]
fn socket_at(_local: SocketAddr, _remote: SocketAddr) -> Option<Socket> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn our_own_connection_passes_only_while_it_is_open() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let client = TcpStream::connect(address).unwrap();
        let (_accepted, peer) = listener.accept().unwrap();
        assert!(can_tell_users_apart(address) && is_our_user(peer, address));
        assert!(!is_our_user(address, SocketAddr::new(address.ip(), 1)), "a listener is nobody's connection");
        drop(client);
        // A process that another test is starting may hold a copy for a moment.
        assert!((0..1000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            !is_our_user(peer, address)
        }));
    }
}
