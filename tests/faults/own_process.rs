//! Running one test with a process to itself.

use std::env;
use std::process::{self, Command};
use std::thread;

use crate::support::watched;

const IS_CHILD: &str = "HANDOFF_POOL_TEST_CHILD";
/// The emulator, if this binary needs one.
const RUNNER: &str = "HANDOFF_POOL_TEST_RUNNER";

/// Starts this binary again for just the calling test, and runs `body` there, [`watched`].
pub fn in_own_process(body: impl FnOnce() + Send + 'static) {
    if env::var_os(IS_CHILD).is_some() {
        return watched(body);
    }
    let child = this_test().output().unwrap();
    let summary = String::from_utf8_lossy(&child.stdout);
    eprint!("{}", String::from_utf8_lossy(&child.stderr));
    assert!(child.status.success(), "{}", child.status);
    assert!(summary.contains(" 1 passed"), "{summary}");
}

/// The same, but the thread that ran `body` then ends the process.
pub fn before_exit(body: impl FnOnce()) {
    const STATUS: i32 = 42;
    if env::var_os(IS_CHILD).is_some() {
        body();
        process::exit(STATUS);
    }
    let mut test = this_test();
    watched(move || assert_eq!(test.output().unwrap().status.code(), Some(STATUS)));
}

fn this_test() -> Command {
    let mut words = env::var_os(RUNNER)
        .into_iter()
        .chain([env::current_exe().unwrap().into()]);
    let mut command = Command::new(words.next().unwrap());
    command
        .args(words)
        .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env(IS_CHILD, "1");
    command
}
