//! Running one test with a process to itself.

use std::env;
use std::process::Command;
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
    let mut words = env::var_os(RUNNER)
        .into_iter()
        .chain([env::current_exe().unwrap().into()]);
    let child = Command::new(words.next().unwrap())
        .args(words)
        .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env(IS_CHILD, "1")
        .output()
        .unwrap();
    let summary = String::from_utf8_lossy(&child.stdout);
    eprint!("{}", String::from_utf8_lossy(&child.stderr));
    assert!(child.status.success(), "{}", child.status);
    assert!(summary.contains(" 1 passed"), "{summary}");
}
