//! One line of the runtime's log: `:LEVEL:FILE:LINE: MICROSECONDS us: IDS MESSAGE`.

use rgp_capture_model::{Extent, workgroups};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sizes {
    /// The grid, in workgroups.
    pub grid: Extent,
    pub block: Extent,
}

pub(super) struct LogLine<'a> {
    /// What the target, or PowerShell, wrote on the same line first.
    pub before: &'a str,
    pub time_ns: Option<u64>,
    /// Most runtimes give the process and the thread only from level 4. The thread is empty when unknown.
    pub process: Option<u32>,
    pub thread: &'a str,
    text: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum NameSource {
    /// Windows: a worker thread prints the name, perhaps long after the call.
    Pal,
    /// Linux: the calling thread prints it.
    Rocr,
    /// Linux: a graph's packet that was written in advance is sent.
    Graph,
}

pub(super) enum Message<'a> {
    Name {
        name: &'a str,
        source: NameSource,
    },
    Packet(Sizes),
    Call {
        function: &'a str,
        arguments: &'a str,
    },
    Return {
        function: &'a str,
        /// `None` for success.
        error: Option<&'a str>,
    },
    /// A kernel's command, named by its address, was put in a queue by the calling thread.
    Enqueued(&'a str),
    /// A queue's worker thread has taken that command, and names its kernel next.
    Submitted(&'a str),
    /// A module has no code for the GPU, which has this architecture.
    NoCode(Option<&'a str>),
    /// The runtime has started in a process.
    Start,
    Other,
}

impl<'a> LogLine<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        memchr::memchr_iter(b':', line.as_bytes()).find_map(|colon| {
            let (before, rest) = line.split_at(colon);
            let (time_ns, rest) = after_prefix(rest)?;
            let (thread, text) = after_ids(rest);
            let process = split_digits(thread.strip_prefix("pid:").unwrap_or(rest)).filter(|_| !thread.is_empty());
            let process = process.and_then(|(digits, _)| digits.parse().ok());
            Some(Self { before, time_ns, process, thread, text: without_colour(text) })
        })
    }

    pub(super) fn message(&self) -> Message<'a> {
        let text = self.text;
        if let Some((name, source)) = kernel_name(text) {
            return Message::Name { name, source };
        }
        if text.starts_with("hip") {
            let (function, rest) = text.split_at(first_word(text).len());
            if let Some(arguments) = rest.trim_start().strip_prefix('(') {
                return Message::Call { function, arguments };
            }
            if let Some(status) = after_words(rest, &[":", "Returned"]) {
                let status = first_word(status);
                return Message::Return { function, error: (status != "hipSuccess").then_some(status) };
            }
        }
        if let Some(rest) = text.strip_prefix("Command (KernelExecution)") {
            let command = |verb| after_words(rest, &[verb]).map(first_word);
            let enqueued = command("enqueued:").map(Message::Enqueued);
            return enqueued.or(command("submitted:").map(Message::Submitted)).unwrap_or(Message::Other);
        }
        if text.starts_with("No compatible code objects found") || text.starts_with("hipErrorNoBinaryForGpu") {
            return Message::NoCode(text.find("gfx").map(|start| first_word(&text[start..])));
        }
        if text.contains("Direct Dispatch:") {
            return Message::Start;
        }
        packet_sizes(text).map_or(Message::Other, Message::Packet)
    }
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

fn split_digits(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(' ');
    let length = text.bytes().take_while(u8::is_ascii_digit).count();
    (length > 0).then(|| text.split_at(length))
}

fn after_prefix(text: &str) -> Option<(Option<u64>, &str)> {
    let (_level, rest) = split_digits(text.strip_prefix(':')?).filter(|(n, _)| n.len() == 1)?;
    let (file, rest) = rest.strip_prefix(':')?.split_once(':')?;
    if file.trim().contains(' ') {
        return None;
    }
    let (_line, rest) = split_digits(rest)?;
    let (microseconds, rest) = split_digits(after_words(rest, &[":"])?)?;
    // Some 6.x runtimes print a stray `d` after the time.
    let rest = after_words(rest.strip_prefix('d').unwrap_or(rest), &["us:"])?;
    Some((microseconds.parse().ok().and_then(|us: u64| us.checked_mul(1000)), rest))
}

/// Splits off `4321: [tid:0x7f00]`, `[pid:4321 tid: 0x7f00]` or nothing.
fn after_ids(text: &str) -> (&str, &str) {
    let bracketed = split_digits(text).and_then(|(_pid, rest)| after_words(rest, &[":"]));
    let ids = bracketed.unwrap_or(text).strip_prefix('[').filter(|ids| !ids.starts_with("32m"));
    let ids = ids.and_then(|ids| ids.split_once(']'));
    ids.unwrap_or(("", text))
}

fn without_colour(text: &str) -> &str {
    let text = text.trim();
    // Pasting a log can drop the escape byte and leave the rest.
    let text = text.trim_start_matches('\x1b');
    text.strip_prefix("[32m").unwrap_or(text).trim_start()
}

/// What follows these words, however they are spaced.
fn after_words<'a>(text: &'a str, words: &[&str]) -> Option<&'a str> {
    words.iter().try_fold(text.trim_start(), |rest, word| Some(rest.strip_prefix(word)?.trim_start()))
}

fn kernel_name(text: &str) -> Option<(&str, NameSource)> {
    if let Some(name) = after_words(text, &["!", "kernel", ":"]) {
        return Some((name, NameSource::Pal));
    }
    if let Some(name) = after_words(text, &["ShaderName", ":"]) {
        return Some((name, NameSource::Rocr));
    }
    let name = after_words(text, &["Graph", "ShaderName", ":"])
        .or_else(|| after_words(text, &["Graph", "shader", "name", ":"]))?;
    Some((name.rsplit_once(", device id").map_or(name, |(name, _)| name), NameSource::Graph))
}

fn packet_sizes(text: &str) -> Option<Sizes> {
    let (_, fields) = text.split_once("Dispatch Header")?;
    let field = |key| {
        let (numbers, _) = fields.split_once(key)?.1.split_once(']')?;
        extent(&mut numbers.split(','))
    };
    let block = field("workgroup=[")?;
    Some(Sizes { grid: workgroups(field("grid=[")?, block)?, block })
}

fn extent<'a>(numbers: &mut impl Iterator<Item = &'a str>) -> Option<Extent> {
    let mut next = || numbers.next()?.trim_matches([' ', '{', '}']).parse().ok();
    Some((next()?, next()?, next()?))
}

/// What an API function does to the order of launches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    /// Launches one kernel. Its arguments begin with the function, the grid and the block.
    Launch {
        grid_in_threads: bool,
    },
    /// Launches one kernel whose sizes are not on the line.
    OpaqueLaunch,
    /// Launches any number of kernels.
    Batch,
    /// Makes later launch calls record a graph and launch nothing.
    BeginCapture,
    SetDevice,
}

impl Api {
    pub(super) fn launches(self) -> bool {
        matches!(self, Self::Launch { .. } | Self::OpaqueLaunch | Self::Batch)
    }
    pub(super) fn of(function: &str) -> Option<Self> {
        Some(match function.strip_suffix("_spt").unwrap_or(function) {
            "hipLaunchKernel" | "hipExtLaunchKernel" | "hipLaunchCooperativeKernel" | "hipModuleLaunchKernel" => {
                Self::Launch { grid_in_threads: false }
            }
            "hipExtModuleLaunchKernel" | "hipHccModuleLaunchKernel" => Self::Launch { grid_in_threads: true },
            "hipLaunchByPtr" | "hipLaunchKernelExC" | "hipDrvLaunchKernelEx" | "hipModuleLaunchCooperativeKernel" => {
                Self::OpaqueLaunch
            }
            "hipGraphLaunch"
            | "hipExtLaunchMultiKernelMultiDevice"
            | "hipLaunchCooperativeKernelMultiDevice"
            | "hipModuleLaunchCooperativeKernelMultiDevice" => Self::Batch,
            "hipStreamBeginCapture" | "hipStreamBeginCaptureToGraph" => Self::BeginCapture,
            "hipSetDevice" => Self::SetDevice,
            _ => return None,
        })
    }
}

/// The sizes and the stream of an [`Api::Launch`]. A line that was cut short has neither.
pub(super) fn launch_arguments(arguments: &str, grid_in_threads: bool) -> Option<(Sizes, &str)> {
    let (arguments, _) = arguments.rsplit_once(')')?;
    let mut fields = arguments.split(',').skip(1).map(str::trim);
    let (grid, block) = (extent(&mut fields)?, extent(&mut fields)?);
    let grid = if grid_in_threads { workgroups(grid, block)? } else { grid };
    let stream = fields.clone().find(|field| field.starts_with("stream:"));
    Some((Sizes { grid, block }, stream.or_else(|| fields.last())?))
}
