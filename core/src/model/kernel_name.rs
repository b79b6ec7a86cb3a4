//! Kernel names: demangling, the shorter forms that people type, and matching between them.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;
use std::thread;

/// Substitutions let a short symbol expand exponentially. Real names reach about 5,000 bytes.
const MAX_DEMANGLED_BYTES: usize = 256 * 1024;
const MAX_EXPANSION: usize = 128;

/// The runtime cuts a log message at 4,095 bytes, so a name this long may lack its end.
const MAYBE_CUT_BYTES: usize = 4000;

const ANONYMOUS: &str = "(anonymous namespace)";

/// The name as `c++filt` and rocprofv3 spell it, without a kernel descriptor's `.kd`.
/// A name that is not mangled, or cannot be demangled, is otherwise unchanged.
pub fn demangle(name: &str) -> String {
    let name = [".kd", " [clone .kd]", " (.kd)"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    try_demangle(name).unwrap_or_else(|| name.to_owned())
}

fn try_demangle(name: &str) -> Option<String> {
    // Without this check, a C kernel named `f` would demangle to the type `float`.
    if !name.starts_with("_Z") {
        return None;
    }
    with_demangling_stack(|| demangle_symbol(name))
}

thread_local! {
    #[cfg_attr(windows, allow(clippy::missing_const_for_thread_local, reason = "it is const; the lint misfires on this target"))]
    static HAS_DEMANGLING_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on a deep stack. At its depth limit the demangler can take 10 MB, and Windows gives
/// a program 1 MB. Wrap a batch of names in this, so that they share one thread.
pub(crate) fn with_demangling_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if HAS_DEMANGLING_STACK.get() {
        return work();
    }
    let work = || {
        HAS_DEMANGLING_STACK.set(true);
        work()
    };
    thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(32 * 1024 * 1024)
            .spawn_scoped(scope, work)
            .expect("the system can start a thread")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn demangle_symbol(name: &str) -> Option<String> {
    let parsing = cpp_demangle::ParseOptions::default().recursion_limit(192);
    let printing = cpp_demangle::DemangleOptions::new().recursion_limit(256);
    let limit = name.len().saturating_mul(MAX_EXPANSION).min(MAX_DEMANGLED_BYTES);
    let mut text = BoundedText { text: String::new(), limit };
    cpp_demangle::Symbol::new_with_options(name, &parsing).ok()?.structured_demangle(&mut text, &printing).ok()?;
    Some(with_bracketed_addresses(&with_literal_suffixes(without_empty_packs(&text.text))))
}

struct BoundedText {
    text: String,
    limit: usize,
}

impl fmt::Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.text.len() + text.len() > self.limit {
            return Err(fmt::Error);
        }
        self.text.push_str(text);
        Ok(())
    }
}

/// `cpp_demangle` leaves a comma where a parameter pack is empty.
fn without_empty_packs(name: &str) -> String {
    name.replace(", , ", ", ").replace(", >", ">").replace(", )", ")").replace("<, ", "<")
}

/// `cpp_demangle` writes the template argument `&f(int)` where `c++filt` writes `&(f(int))`.
fn with_bracketed_addresses(name: &str) -> String {
    let mut respelled = String::with_capacity(name.len());
    let mut rest = name;
    while let Some((before, after)) = rest.split_once('&') {
        respelled.extend([before, "&"]);
        rest = after;
        let function = after.find(|c| !is_word(c) && c != ':').unwrap_or(after.len());
        let is_argument = before.ends_with('<') || before.ends_with(", ");
        if is_argument && function > 0 && after[function..].starts_with('(') {
            let (address, tail) = after.split_at(function + group_length(&after[function..]));
            respelled.extend(["(", address, ")"]);
            rest = tail;
        }
    }
    respelled + rest
}

/// `cpp_demangle` writes `(unsigned int)3` where `c++filt` writes `3u`.
fn with_literal_suffixes(mut name: String) -> String {
    for (cast, suffix) in [
        ("(unsigned int)", "u"),
        ("(long)", "l"),
        ("(unsigned long)", "ul"),
        ("(long long)", "ll"),
        ("(unsigned long long)", "ull"),
    ] {
        let mut pieces = name.split(cast);
        let mut respelled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let unsigned = piece.strip_prefix('-').unwrap_or(piece);
            let rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
            if rest.len() < unsigned.len() {
                respelled.extend([&piece[..piece.len() - rest.len()], suffix, rest]);
            } else {
                respelled.extend([cast, piece]);
            }
        }
        name = respelled;
    }
    name
}

/// The name with its namespaces, but no return type, template lists or parameter lists.
pub fn bare_name(demangled: &str) -> String {
    leading_mangled_names(demangled).unwrap_or_else(|| Outline::of(demangled).bare)
}

/// The name for display, like `gemm<64, float>`, in at most `max_chars` characters.
pub fn short_name(demangled: &str, max_chars: usize) -> String {
    let outline = Outline::of(demangled);
    let mut name = match leading_mangled_names(demangled) {
        Some(bare) => format!("{bare}<…>"),
        None => demangled[outline.name.clone()].to_owned(),
    };
    // Namespaces tell kernels apart least, so they go first.
    if name.chars().count() > max_chars && outline.last_component > outline.name.start {
        name = format!("…{}", &demangled[outline.last_component..outline.name.end]);
    }
    if name.chars().count() <= max_chars {
        return name;
    }
    let kept = name.chars().take(max_chars.saturating_sub(1));
    kept.chain(['…']).take(max_chars).collect()
}

/// Whether the HIP runtime launches this kernel itself, for a copy or a fill.
pub fn is_runtime_kernel(name: &str) -> bool {
    name.starts_with("__amd_rocclr_")
}

/// Whether `wanted` (mangled, demangled, bare, or bare with its template list) names this kernel.
pub fn name_matches(wanted: &str, demangled: &str) -> bool {
    WantedName::new(wanted).closeness(demangled).is_some()
}

/// How much of a kernel's name was given. A closer match beats a looser one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Closeness {
    Unqualified,
    Qualified,
    Full,
}

/// A name that someone asked for, prepared for comparison with many kernels.
pub(crate) struct WantedName {
    demangled: String,
    squeezed: String,
}

impl WantedName {
    pub(crate) fn new(wanted: &str) -> Self {
        let demangled = demangle(wanted.trim());
        let squeezed = squeeze(&demangled);
        Self { demangled, squeezed }
    }

    pub(crate) fn closeness(&self, demangled: &str) -> Option<Closeness> {
        let is = |form: &str| !self.squeezed.is_empty() && squeeze(form) == self.squeezed;
        if is(demangled) {
            return Some(Closeness::Full);
        }
        let Outline { name, last_component, .. } = Outline::of(demangled);
        let bare = bare_name(demangled);
        if is(&bare)
            || is(&demangled[name.clone()])
            || is(&demangled[name.start..])
            || is(&demangled[..name.end])
            || may_be_cut_from(&self.demangled, demangled)
            || may_be_cut_from(demangled, &self.demangled)
        {
            return Some(Closeness::Qualified);
        }
        let unqualified = bare.rsplit("::").next().unwrap_or_default();
        (is(unqualified) || is(&demangled[last_component..name.end])).then_some(Closeness::Unqualified)
    }
}

/// Whether `logged` can be what the runtime's log left of `whole`.
fn may_be_cut_from(logged: &str, whole: &str) -> bool {
    if logged.len() < MAYBE_CUT_BYTES || whole.len() < MAYBE_CUT_BYTES {
        return false;
    }
    match (leading_mangled_names(logged), leading_mangled_names(whole)) {
        (Some(bare), None) => bare == bare_name(whole),
        // A symbol that was cut between two parameters still demangles.
        _ => squeeze(whole).starts_with(squeeze(logged).trim_end_matches(')')),
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Keeps a space only between two words.
fn squeeze(name: &str) -> String {
    let mut squeezed = String::with_capacity(name.len());
    for piece in name.split_whitespace() {
        if squeezed.ends_with(is_word) && piece.starts_with(is_word) {
            squeezed.push(' ');
        }
        squeezed.push_str(piece);
    }
    squeezed
}

/// The bare name at the front of a symbol that does not demangle, as when it was cut short.
fn leading_mangled_names(symbol: &str) -> Option<String> {
    let rest = symbol.strip_prefix("_Z")?;
    let nested = rest.starts_with('N');
    let mut rest = rest.strip_prefix('N').unwrap_or(rest);
    let mut names = Vec::new();
    while names.is_empty() || (nested && !rest.starts_with(['I', 'E'])) {
        rest = rest.strip_prefix('L').unwrap_or(rest);
        let (length, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let (name, tail) = tail.split_at_checked(length.parse().ok()?)?;
        names.push(if name.starts_with("_GLOBAL__N") { ANONYMOUS } else { name });
        rest = tail;
    }
    Some(names.join("::"))
}

/// Where the parts of a demangled name lie. Every offset is on a character boundary.
struct Outline {
    /// From after the return type to before the parameter list.
    name: Range<usize>,
    last_component: usize,
    bare: String,
}

impl Outline {
    fn of(text: &str) -> Self {
        let mut outline = Self { name: 0..text.len(), last_component: 0, bare: String::new() };
        // Names that are not C++, such as assembly kernels' labels, may hold spaces.
        let has_return_type = text.contains(['(', '<']);
        let mut at = 0;
        while let Some(next) = text[at..].chars().next() {
            let rest = &text[at..];
            let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
            let (length, kept) = match next {
                _ if rest.starts_with(ANONYMOUS) => (ANONYMOUS.len(), true),
                _ if &rest[..word] == "operator" => (operator_length(rest), true),
                _ if word > 0 => (word, true),
                '{' => (group_length(rest), true),
                '<' | '[' => (group_length(rest), false),
                '(' if text[..at].trim_end().ends_with("decltype") => (group_length(rest), false),
                '(' => {
                    // A function's parameters may also be the scope of a lambda inside it.
                    let after = &rest[group_length(rest)..];
                    let after = after.strip_prefix(" const").unwrap_or(after);
                    if !after.starts_with("::") {
                        outline.name.end = at;
                        break;
                    }
                    (rest.len() - after.len(), false)
                }
                ' ' if has_return_type => {
                    let after = rest.trim_start_matches(' ');
                    let length = rest.len() - after.len();
                    if after.starts_with(is_word) || after.starts_with(ANONYMOUS) {
                        outline.name.start = at + length;
                        outline.last_component = at + length;
                        outline.bare.clear();
                    }
                    (length, false)
                }
                ':' if rest.starts_with("::") => {
                    outline.last_component = at + 2;
                    (2, true)
                }
                _ => (next.len_utf8(), true),
            };
            if kept {
                outline.bare.push_str(&rest[..length]);
            }
            at += length;
        }
        outline
    }
}

/// The length of `operator` and its symbol, at the start of `text`.
fn operator_length(text: &str) -> usize {
    let after = text.strip_prefix("operator").unwrap_or(text);
    let rest = ["()", "[]"]
        .iter()
        .find_map(|brackets| after.strip_prefix(brackets))
        .or_else(|| Some(after.strip_prefix(' ')?.trim_start_matches(is_word)))
        .unwrap_or_else(|| after.trim_start_matches(|c| "+-*/%^&|~!=<>,".contains(c)));
    text.len() - rest.len()
}

/// The length of the bracketed group that opens `text`; all of it when the group never closes.
fn group_length(text: &str) -> usize {
    let (mut angles, mut others) = (0_usize, 0_usize);
    let mut previous = ' ';
    let mut at = 0;
    while let Some(next) = text[at..].chars().next() {
        if !is_word(previous) && text[at..].starts_with("operator") {
            at += operator_length(&text[at..]);
            previous = 'r';
            continue;
        }
        match next {
            '(' | '[' | '{' => others += 1,
            ')' | ']' | '}' => others = others.saturating_sub(1),
            // Only after a name does `<` open a list; elsewhere it compares or shifts.
            '<' if others == 0 && (at == 0 || is_word(previous) || previous == ']') => angles += 1,
            '>' if others == 0 && previous != '-' => angles = angles.saturating_sub(1),
            _ => {}
        }
        at += next.len_utf8();
        if angles == 0 && others == 0 {
            break;
        }
        previous = next;
    }
    at
}

#[cfg(test)]
mod tests;
