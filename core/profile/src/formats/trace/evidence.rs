//! What the engines' streams prove together, from no more scanning than that takes.

use std::io::Read;

use super::contents::Stream;
use super::limits;
use super::queue::StreamDispatch;
use super::source::{Packing, Source};

use super::tokens::{Scanner, TokenScan};

#[derive(Default)]
pub(super) struct Evidence {
    pub instruction_tracing: Option<bool>,
    pub packets_lost: Option<bool>,
    pub buffer_full: Option<bool>,
    /// Empty when unknown.
    pub dispatches: Vec<StreamDispatch>,
}

/// True if any is, false if all are, and otherwise unknown.
fn any_of(facts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut answer = Some(false);
    for fact in facts {
        if fact == Some(true) {
            return fact;
        }
        answer = answer.and(fact);
    }
    answer
}

struct Engine<'a> {
    stream: &'a Stream,
    /// Whether it was decoded as far as it ever can be.
    settled: bool,
    instructions: Option<bool>,
    packets_lost: Option<bool>,
}

struct Survey<'a> {
    source: &'a mut Source,
    bytes_left: u64,
    dispatches: Vec<StreamDispatch>,
}

/// Decodes at most `scan_bytes` of the streams.
pub(super) fn gather(source: &mut Source, streams: &[Stream], scan_bytes: u64) -> Evidence {
    let mut engines: Vec<_> = streams
        .iter()
        .map(|stream| Engine {
            stream,
            settled: !stream.decodable || streams.len() > limits::STREAMS,
            instructions: stream.instructions_requested.filter(|&requested| !requested),
            packets_lost: None,
        })
        .collect();
    // Every engine repeats the dispatches, so the shortest stream that did not overflow will do.
    engines.sort_by_key(|engine| (engine.stream.buffer_full == Some(true), engine.stream.data.len()));
    let mut survey = Survey { source, bytes_left: scan_bytes, dispatches: Vec::new() };

    for engine in &mut engines {
        if survey.dispatches.is_empty() && engine.stream.data.len() <= survey.bytes_left {
            survey.scan(engine, |_| false);
        }
    }
    // The longest stream is the likeliest to hold instructions.
    for position in (0..engines.len()).rev() {
        let proven = engines.iter().any(|engine| engine.instructions == Some(true));
        if proven {
            break;
        } else if let Some(engine) = engines.get_mut(position).filter(|e| e.instructions.is_none()) {
            survey.scan(engine, TokenScan::instructions_confirmed);
        }
    }
    // Only every stream, read to its end, can show that no packets were lost.
    let unread = engines.iter().filter(|engine| !engine.settled).map(|e| e.stream.data.len());
    if unread.fold(0, u64::saturating_add) <= survey.bytes_left {
        for engine in &mut engines {
            survey.scan(engine, |_| false);
        }
    }

    Evidence {
        instruction_tracing: any_of(engines.iter().map(|engine| engine.instructions)),
        packets_lost: any_of(engines.iter().map(|engine| engine.packets_lost)),
        buffer_full: any_of(streams.iter().map(|stream| stream.buffer_full)),
        dispatches: survey.dispatches,
    }
}

impl Survey<'_> {
    fn scan(&mut self, engine: &mut Engine, enough: fn(&TokenScan) -> bool) {
        if engine.settled {
            return;
        }
        let (scan, reached_end) = self.decode(engine.stream, enough);
        engine.settled = reached_end || scan.derailed;
        let sound = reached_end && !scan.derailed && scan.shows_work();
        if scan.instructions_confirmed() || (sound && scan.instructions > 0) {
            engine.instructions = Some(true);
        } else if sound {
            engine.instructions = Some(false);
        }
        // Noise often looks like a report of lost packets.
        if sound {
            engine.packets_lost = Some(scan.packets_lost);
        }
        let agreed = scan.lists_dispatches(engine.stream.buffer_full == Some(true));
        if sound && agreed && scan.dispatches.len() > self.dispatches.len() {
            self.dispatches = scan.dispatches;
        }
    }

    /// The scan, and whether it reached the stream's end.
    fn decode(&mut self, stream: &Stream, enough: fn(&TokenScan) -> bool) -> (TokenScan, bool) {
        let mut scanner = Scanner::default();
        let mut fed = 0;
        let affordable = matches!(stream.data.packing, Packing::Plain) || self.source.afford(stream.data);
        if affordable && let Ok(reader) = self.source.reader(stream.data) {
            fed = scanner.feed_from(reader.take(self.bytes_left), enough);
            self.bytes_left -= fed;
        }
        (scanner.finish(), fed == stream.data.len())
    }
}
