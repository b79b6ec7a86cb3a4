//! Getting our program to run on the far side.

use std::fs;

use crate::sandbox::*;

fn with_own_cache() -> Sandbox {
    let sandbox = Sandbox::new();
    let cache = sandbox.path("cache").display().to_string();
    sandbox.with("XDG_CACHE_HOME", &cache)
}

fn refusal(sandbox: &Sandbox) -> String {
    sandbox.cli(&["doctor", "--on", "box", "--json"]).json(2)["error"].as_str().unwrap().to_owned()
}

#[test]
fn the_program_is_sent_once_past_a_banner_and_set_up_lines_apply() {
    let sandbox = with_own_cache();
    sandbox.script("login.sh", "printf 'Welcome, with no end of line'\nexec \"$@\"");
    sandbox.script("run.sh", "echo \"set up as $GREETING\"; exec ./simulated-gemm");
    let set_up = ["--setup", "export GREETING='it'\"'\"'s me' # a comment", "--setup", "cat; echo loaded"];
    sandbox.host(&set_up, &["./login.sh"]).plan_of(r#"target: (program: "./run.sh"), tool: Rocprof"#);
    for is_first in [true, false] {
        let outcome = sandbox.run_there(&[]);
        assert_eq!(statuses(&outcome.json(0)), ["captured"]);
        assert_eq!(outcome.stderr.contains("Sending rgp-capture to box"), is_first);
        assert!(["box: Welcome", "box: loaded", "set up as it's me"].iter().all(|it| outcome.stderr.contains(it)));
    }
}

#[test]
fn a_cache_that_cannot_be_written_gives_way_to_the_temporary_folder() {
    let sandbox = with_own_cache();
    fs::write(sandbox.path("cache"), "a file").unwrap();
    sandbox.host(&[], &["env"]).cli(&["doctor", "--on", "box", "--json"]).json(0);
    let names = fs::read_dir(sandbox.path("temp")).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(names.filter(|path| path.is_dir()).count(), 1);
}

#[test]
fn each_way_in_which_a_prefix_fails_has_its_own_cause() {
    let sandbox = with_own_cache();
    sandbox.script("other/uname", "echo Darwin arm64");
    let hello = r#"@rgp-capture@{"number":0,"bytes":0,"message":{"Hello":{"version":"9.9","host_name":"b"}}}"#;
    for (script, cause) in [
        ("exec \"$@\" </dev/null", "`-i`"),
        ("echo 'Permission denied (publickey).' >&2; exit 255", "before the job began: Permission denied"),
        ("exec python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' \"$@\"", "opens a terminal"),
        ("SLURM_STEP_NUM_TASKS=2 exec \"$@\"", "several tasks"),
        ("\"$@\" | sed -u p", "several tasks"),
        ("\"$@\" | sed -u 's/^/0: /'", "--label"),
        ("PATH=$PWD/other:/usr/bin:/bin exec \"$@\"", "no program to send to its system, Darwin arm64"),
        (&format!("echo '{hello}'; cat >/dev/null"), "is version 9.9"),
    ] {
        sandbox.script("prefix.sh", script);
        let said = refusal(sandbox.host(&[], &["./prefix.sh"]));
        assert!(said.contains(cause), "{script}: {said}");
    }
    let said = refusal(sandbox.host(&["--setup", "true", "--setup", "module load 'rocm"], &["env"]));
    assert!(said.contains("the set-up line `module load 'rocm` failed"), "{said}");
    sandbox.assert_nothing_is_left();
}

#[test]
fn a_question_is_asked_here_and_a_wait_is_shown_and_can_be_stopped() {
    let sandbox = with_own_cache();
    sandbox.script(
        "ask.sh",
        "[ \"$(\"$SSH_ASKPASS\" 'One-time code: ')\" = 123456 ]\necho 'job 7 queued' >&2\nexec sleep 600",
    );
    sandbox.host(&[], &["./ask.sh"]);
    let mut live = sandbox.spawn(&["doctor", "--on", "box"]);
    std::io::Write::write_all(live.child.stdin.as_mut().unwrap(), b"123456\n").unwrap();
    let outcome = live.until("One-time code:").until("box: job 7 queued").press_ctrl_c().finish();
    assert_eq!(outcome.code, Some(130));
    sandbox.assert_nothing_is_left();
}

#[test]
fn a_notice_of_ssh_takes_no_answer_and_a_password_keeps_its_spaces() {
    let sandbox = with_own_cache();
    sandbox.script(
        "ask.sh",
        "SSH_ASKPASS_PROMPT=none \"$SSH_ASKPASS\" 'Confirm user presence' >/dev/null\n\
         echo \"got <$(\"$SSH_ASKPASS\" 'Password: ')>\" >&2\nexec sleep 600",
    );
    sandbox.host(&[], &["./ask.sh"]);
    let mut live = sandbox.spawn(&["doctor", "--on", "box"]);
    std::io::Write::write_all(live.child.stdin.as_mut().unwrap(), b" two words \n").unwrap();
    let outcome = live.until("== Confirm user presence").until("got < two words >").press_ctrl_c().finish();
    assert_eq!(outcome.code, Some(130));
}
