//! The end of the process, which on Windows ends the workers before it drops a thread's pool.

use handoff_pool::Pool;

use crate::own_process::before_exit;

#[test]
fn a_process_can_exit_from_a_thread_that_keeps_a_pool() {
    thread_local! {
        static POOL: Pool = Pool::new(2).unwrap();
    }
    before_exit(|| {
        let answer = POOL.with(|pool| pool.submit(|| 42).unwrap());
        assert_eq!(answer.join().unwrap(), 42);
    });
}
