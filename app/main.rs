fn main() -> std::process::ExitCode {
    rgp_capture::demo::impersonate().unwrap_or_default()
}
