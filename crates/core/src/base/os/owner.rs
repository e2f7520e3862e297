//! Finds the process that holds the other end of a connection made on this machine.
//!
//! Linux has no call for that. It can name the socket, and each process's descriptors in `/proc`
//! must then be searched for the name. The search is quick because it looks in the likeliest
//! places first: the processes that connected lately, and then the youngest.

pub use self::system::OwnerFinder;

#[derive(Clone, Debug, PartialEq)]
pub struct SocketOwner {
    pub pid: u32,
    /// The program's name. Its arguments, which may hold credentials, are never read.
    pub name: String,
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::VecDeque;
    use std::fs::{self, File};
    use std::io::{self, Read};
    use std::net::SocketAddr;

    use rustix::fs::readlinkat_raw;
    use rustix::path::DecInt;
    use rustix::process::geteuid;

    use super::SocketOwner;
    use crate::base::os::sock_diag::SocketTable;

    /// How many of the latest owners are tried before all other processes.
    const RECENT_OWNERS: usize = 8;
    /// A new descriptor gets the lowest free number, which is seldom further than this from the
    /// number of the same process's previous connection.
    const NEARBY_DESCRIPTORS: u32 = 32;
    /// The kernel cuts a process's name to this many bytes.
    const MAX_COMM_BYTES: usize = 15;

    pub struct OwnerFinder {
        sockets: SocketTable,
        /// The latest first.
        recent: VecDeque<Holder>,
    }

    /// A process, and the descriptor under which it holds a socket.
    #[derive(Clone, Copy)]
    struct Holder {
        pid: u32,
        descriptor: u32,
    }

    /// One process's `/proc/PID/fd`.
    struct Descriptors {
        pid: u32,
        folder: File,
    }

    impl OwnerFinder {
        pub fn new() -> io::Result<Self> {
            Ok(Self {
                sockets: SocketTable::open()?,
                recent: VecDeque::new(),
            })
        }

        /// The process connected from `client` to `server`. There is none to be found if it is on
        /// another machine, in another container or another user's, or has closed the socket.
        pub fn find(&mut self, client: SocketAddr, server: SocketAddr) -> Option<SocketOwner> {
            let socket = self.sockets.find(client, server)?;
            let user = geteuid();
            if !user.is_root() && socket.uid != user.as_raw() {
                return None;
            }
            let link = format!("socket:[{}]", socket.inode);
            let holder = self.among_recent(&link).or_else(|| among_all(&link))?;
            self.recent.retain(|other| other.pid != holder.pid);
            self.recent.truncate(RECENT_OWNERS - 1);
            self.recent.push_front(holder);
            Some(SocketOwner {
                pid: holder.pid,
                name: name_of(holder.pid)?,
            })
        }

        fn among_recent(&self, link: &str) -> Option<Holder> {
            self.recent.iter().find_map(|previous| {
                Descriptors::of(previous.pid)?.search_near(previous.descriptor, link)
            })
        }
    }

    impl Descriptors {
        fn of(pid: u32) -> Option<Self> {
            let folder = File::open(format!("/proc/{pid}/fd")).ok()?;
            Some(Self { pid, folder })
        }

        /// Tries `likeliest` and then its neighbours, which spares listing what may be thousands.
        fn search_near(&self, likeliest: u32, link: &str) -> Option<Holder> {
            let neighbours = (1..=NEARBY_DESCRIPTORS).flat_map(|distance| {
                [
                    likeliest.checked_add(distance),
                    likeliest.checked_sub(distance),
                ]
            });
            self.search(std::iter::once(likeliest).chain(neighbours.flatten()), link)
        }

        /// Tries them all, from the highest down.
        fn search_all(&self, link: &str) -> Option<Holder> {
            let all = numbered_entries(&format!("/proc/{}/fd", self.pid));
            self.search(all.into_iter().rev(), link)
        }

        fn search(&self, mut candidates: impl Iterator<Item = u32>, link: &str) -> Option<Holder> {
            let descriptor = candidates.find(|descriptor| self.leads_to(*descriptor, link))?;
            Some(Holder {
                pid: self.pid,
                descriptor,
            })
        }

        fn leads_to(&self, descriptor: u32, link: &str) -> bool {
            let mut target = [0; 32];
            match readlinkat_raw(&self.folder, DecInt::new(descriptor), &mut target[..]) {
                Ok(length) => &target[..length] == link.as_bytes(),
                Err(_) => false,
            }
        }
    }

    fn among_all(link: &str) -> Option<Holder> {
        let search = |pid| Descriptors::of(pid)?.search_all(link);
        let mut holder = youngest_first().into_iter().find_map(search)?;
        // A child holds copies of its parent's sockets from its fork until its exec, or for longer.
        while let Some(parent) = parent_of(holder.pid).and_then(search) {
            holder = parent;
        }
        Some(holder)
    }

    /// Every process. Ids wrap around, so age is the distance back from the latest one given out.
    fn youngest_first() -> Vec<u32> {
        let mut pids = numbered_entries("/proc");
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let latest = load
            .split_whitespace()
            .last()
            .and_then(|pid| pid.parse().ok());
        let latest: u32 = latest.unwrap_or(u32::MAX);
        pids.sort_unstable_by_key(|pid| latest.wrapping_sub(*pid));
        pids
    }

    fn numbered_entries(folder: &str) -> Vec<u32> {
        let Ok(entries) = fs::read_dir(folder) else {
            return Vec::new();
        };
        entries
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .collect()
    }

    fn parent_of(pid: u32) -> Option<u32> {
        let status = fs::read(format!("/proc/{pid}/status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        parent.trim().parse().ok()
    }

    /// The name that `ps` shows, made whole from the program's file if the kernel has cut it.
    fn name_of(pid: u32) -> Option<String> {
        let mut buffer = [0; 64];
        let mut file = File::open(format!("/proc/{pid}/comm")).ok()?;
        let length = file.read(&mut buffer).ok()?;
        let comm = buffer[..length].strip_suffix(b"\n")?;
        let name = String::from_utf8_lossy(comm).into_owned();
        if comm.len() == MAX_COMM_BYTES
            && let Some(whole) = program_of(pid)
            && whole.as_bytes().starts_with(comm)
        {
            return Some(whole);
        }
        Some(name)
    }

    fn program_of(pid: u32) -> Option<String> {
        let path = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        let name = path.file_name()?.to_string_lossy();
        Some(name.trim_end_matches(" (deleted)").to_owned())
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::net::SocketAddr;

    use super::SocketOwner;

    pub enum OwnerFinder {}

    impl OwnerFinder {
        pub fn new() -> io::Result<Self> {
            Err(io::Error::other("this needs Linux"))
        }

        pub fn find(&mut self, _client: SocketAddr, _server: SocketAddr) -> Option<SocketOwner> {
            match *self {}
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::OwnedFd;
    use std::process::{Command, Stdio};

    use super::*;

    /// A connection to a new listener, whose other end is left in the listener's queue.
    fn connect() -> (TcpStream, TcpListener) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        (client, listener)
    }

    fn owner_of(finder: &mut OwnerFinder, client: &TcpStream) -> Option<SocketOwner> {
        finder.find(client.local_addr().unwrap(), client.peer_addr().unwrap())
    }

    #[test]
    fn our_own_connections_are_found_under_our_whole_name() {
        let program = std::env::current_exe().unwrap();
        let ourselves = SocketOwner {
            pid: std::process::id(),
            name: program.file_name().unwrap().to_str().unwrap().into(),
        };
        let mut finder = OwnerFinder::new().unwrap();
        let connections: Vec<_> = (0..50).map(|_| connect()).collect();
        // The last is far from the first, and the one after that is next to it.
        for index in [0, 49, 48] {
            let found = owner_of(&mut finder, &connections[index].0);
            assert_eq!(found.as_ref(), Some(&ourselves));
        }
    }

    #[test]
    fn a_socket_that_a_child_inherited_belongs_to_the_parent() {
        let (client, _listener) = connect();
        let copy = OwnedFd::from(client.try_clone().unwrap());
        let mut child = Command::new("cat")
            .stdin(Stdio::piped())
            .stdout(copy)
            .spawn()
            .unwrap();
        let found = owner_of(&mut OwnerFinder::new().unwrap(), &client);
        child.wait().unwrap();
        assert_eq!(found.unwrap().pid, std::process::id());
    }

    #[test]
    fn a_listener_is_not_taken_for_a_connection_from_its_port() {
        let (client, listener) = connect();
        let from = listener.local_addr().unwrap();
        let mut elsewhere = client.local_addr().unwrap();
        elsewhere.set_port(1);
        assert_eq!(OwnerFinder::new().unwrap().find(from, elsewhere), None);
    }
}
