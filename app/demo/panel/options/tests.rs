use super::*;

fn parse(line: &str) -> Result<Options, Refusal> {
    Options::parse(["panel"].into_iter().chain(line.split(' ')).map(OsString::from))
}

#[test]
fn the_render_op_count_wins_only_in_dispatch_mode() {
    for (line, trigger, count) in [
        ("-a dispatch:7:4", Trigger::Index(7), 4),
        ("-a dispatch:7:4 --rgp-render-op-count 3", Trigger::Index(7), 4),
        ("-a dispatch:7:4 --rgp-capture-mode dispatch", Trigger::Index(7), 1),
        ("-a dispatch:7:4 --rgp-capture-mode dispatch --rgp-render-op-count 3", Trigger::Index(7), 3),
        ("--rgp-auto-capture=DISPATCH::0", Trigger::Index(1), 1),
        ("-a dispatch:7 --rgp-auto-capture-delay 5", Trigger::Delay(Duration::from_millis(5)), 1),
        ("--rgp-render-op-count 3", Trigger::Manual, 1),
        ("--rgp-capture-mode dispatch --rgp-render-op-count 3", Trigger::Manual, 3),
    ] {
        let options = parse(line).unwrap();
        assert_eq!((options.trigger, options.count), (trigger, count), "{line}");
    }
}

#[test]
fn the_extension_is_forced() {
    for (given, written) in [("a", "a.rgp"), ("a.v2", "a.rgp"), ("a.RGP", "a.RGP")] {
        assert_eq!(parse(&format!("-o {given}")).unwrap().output, Some(written.into()));
    }
}

#[test]
fn bad_options_are_refused_in_the_panels_words() {
    for (line, start) in [
        ("--nope", "Error parsing options: Option 'nope' does not exist"),
        ("--rgp-render-op-count x", "Error parsing options: Argument 'x'"),
        ("--mode", "Error parsing options: Option 'mode' is missing"),
        ("-a dispatch:0", "Error: --rgp-auto-capture"),
        ("-a dispatch:1:1:", "Error: --rgp-auto-capture"),
        ("-m fast", "Invalid mode: fast"),
        ("--clock-mode stable", "Invalid flag combination: "),
        ("-m clocks --clock-mode peak", "Invalid clock mode: not supported"),
    ] {
        let error = parse(line).unwrap_err().stderr.unwrap();
        assert!(error.starts_with(start), "{line}: {error}");
    }
}
