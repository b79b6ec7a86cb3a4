fn main() -> std::process::ExitCode {
    rgp_capture_core::process::keeper::serve()
        .or_else(rgp_capture::demo::impersonate)
        .unwrap_or_else(rgp_capture::cli::run)
}
