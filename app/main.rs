fn main() -> std::process::ExitCode {
    rgp_capture_core::process::serve()
        .or_else(rgp_capture::demo::impersonate)
        .or_else(rgp_capture::cli::serve_far_side)
        .or_else(rgp_capture_core::remote::askpass::answer)
        .unwrap_or_else(rgp_capture::cli::run)
}
