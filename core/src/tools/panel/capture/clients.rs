//! The panel's clients: each connection that a process makes, and how far it has come.

use std::time::{Duration, Instant};

use crate::tools::panel::output::Signal;

/// The newer back end configures a device once it exists; the legacy one says no more.
const FIRST_CONFIG: Duration = Duration::from_millis(300);
/// By now the driver has created the device or dropped the client, however a later panel words that.
const DEVICE_AT_LATEST: Duration = Duration::from_secs(12);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ClientState {
    Connected,
    /// The panel calls this "ready for capture", but refuses a trace until the device exists.
    Initialized,
    HasDevice,
    Armed,
    Dumping,
}

#[derive(Debug, Clone)]
pub(crate) struct Client {
    connection: Option<u32>,
    pub pid: Option<u32>,
    pub state: ClientState,
    /// When it reached its state.
    pub since: Instant,
    /// From when the panel can take a capture command for it.
    pub ready_at: Instant,
    pub lost_at: Option<Instant>,
    has_complained: bool,
}

impl Client {
    /// Such as `process 4321`.
    pub(crate) fn name(&self) -> String {
        self.pid.map_or("the target".to_owned(), |pid| format!("process {pid}"))
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Clients {
    /// The process that the panel serves. It serves one at a time, which can have several connections.
    pub pid: Option<u32>,
    /// The latest client that was lost before another connected.
    pub replaced: Option<Client>,
    known: Vec<Client>,
}

impl Clients {
    /// The client that the capture depends on: the one that came furthest.
    pub(crate) fn current(&self) -> Option<&Client> {
        self.known.get(self.position(None)?)
    }

    pub(crate) fn live(&self) -> Option<&Client> {
        self.current().filter(|client| client.lost_at.is_none())
    }

    /// Whether a connection other than this one is armed, and has not complained.
    pub(crate) fn is_another_healthy(&self, connection: Option<u32>) -> bool {
        let mut others = self.known.iter().filter(|client| client.connection != connection);
        others.any(|client| client.state >= ClientState::Armed && !client.has_complained)
    }

    /// A line that names no connection, as a status line does, is about the current client.
    fn position(&self, connection: Option<u32>) -> Option<usize> {
        let with = |connection| self.known.iter().position(|client| client.connection == connection);
        match connection {
            Some(_) => with(connection).or_else(|| with(None)),
            None => (0..self.known.len()).max_by_key(|at| (self.known[*at].state, self.known[*at].lost_at.is_none())),
        }
    }

    pub(crate) fn advance(&mut self, connection: Option<u32>, state: ClientState, now: Instant) -> &mut Client {
        let at = self.position(connection).unwrap_or_else(|| {
            self.known.push(Client {
                connection,
                pid: self.pid,
                state,
                since: now,
                ready_at: now + DEVICE_AT_LATEST,
                lost_at: None,
                has_complained: false,
            });
            self.known.len() - 1
        });
        let client = &mut self.known[at];
        client.connection = client.connection.or(connection);
        if state > client.state {
            client.state = state;
            client.since = now;
        }
        client
    }

    pub(crate) fn note(&mut self, signal: &Signal, connection: Option<u32>, now: Instant) {
        let state = match signal {
            Signal::ClientConnected => {
                let lost = self.known.extract_if(.., |client| client.lost_at.is_some());
                self.replaced = lost.last().or(self.replaced.take());
                ClientState::Connected
            }
            Signal::Ready | Signal::Prompting => ClientState::Initialized,
            Signal::DeviceReady | Signal::ConfigUpdated => ClientState::HasDevice,
            Signal::Requested | Signal::Capturing => ClientState::Armed,
            Signal::Dumping => ClientState::Dumping,
            _ if signal.is_complaint() => return self.note_complaint(signal, connection, now),
            _ => return,
        };
        let client = self.advance(connection, state, now);
        match signal {
            Signal::DeviceReady => client.ready_at = now + FIRST_CONFIG,
            Signal::ConfigUpdated => client.ready_at = client.ready_at.min(now),
            _ => {}
        }
    }

    fn note_complaint(&mut self, signal: &Signal, connection: Option<u32>, now: Instant) {
        let Some(at) = self.position(connection) else { return };
        let client = &mut self.known[at];
        // A failure line names no connection, and may be another's.
        client.has_complained |= connection.is_some();
        if *signal == Signal::Disconnected {
            client.lost_at.get_or_insert(now);
        }
    }
}
