//! What an operator or a program can do to threads on Linux.

use std::{fs, io};

use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

pub fn cpus_of(thread: Option<Pid>) -> Option<Vec<usize>> {
    let allowed = sched_getaffinity(thread).ok()?;
    let cpus = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
    Some(cpus.collect())
}

pub fn allowed_cpus() -> Vec<usize> {
    cpus_of(None).unwrap()
}

/// Does nothing to a thread that has ended.
pub fn pin(thread: Option<Pid>, cpus: &[usize]) {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    let outcome = sched_setaffinity(thread, &set);
    assert!(matches!(outcome, Ok(()) | Err(rustix::io::Errno::SRCH)));
}

/// This process's threads, oldest first.
pub fn threads() -> impl Iterator<Item = Option<Pid>> {
    let entries = fs::read_dir("/proc/self/task").unwrap().flatten();
    entries.map(|entry| Pid::from_raw(entry.file_name().to_str().unwrap().parse().unwrap()))
}

/// What `taskset -a -p` does.
pub fn move_process(cpus: &[usize]) {
    threads().for_each(|thread| pin(thread, cpus));
}

/// Has the kernel kill the process if this thread, or one that it starts, makes one of `calls`.
/// False where there is no seccomp, as under an emulator.
pub fn forbid(calls: &[libc::c_long]) -> bool {
    let instruction = |code: u32, skip_if_unequal, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_unequal,
        k,
    };
    let load_call_number = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    let mut filter = vec![load_call_number];
    for &call in calls {
        filter.push(instruction(libc::BPF_JMP | libc::BPF_JEQ, 1, call as u32));
        filter.push(instruction(
            libc::BPF_RET,
            0,
            libc::SECCOMP_RET_KILL_PROCESS,
        ));
    }
    filter.push(instruction(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true).unwrap();
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: `program` describes `filter`, and the kernel copies both.
    let status = unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) };
    permitted("seccomp", status)
}

/// Says why a test is skipped, if `status` is a failure.
fn permitted(what: &str, status: libc::c_int) -> bool {
    if status != 0 {
        eprintln!("skipped: no {what} here: {}", io::Error::last_os_error());
    }
    status == 0
}

/// Puts the calling thread under `SCHED_FIFO`, if that is permitted. The process dies of `SIGXCPU`
/// if the thread ever keeps its CPU for a quarter of a second, as it would in a spin that waits for
/// a thread that it has pre-empted.
pub fn become_real_time() -> bool {
    let limit = |resource, soft, hard| {
        let (current, maximum) = (Some(soft), Some(hard));
        setrlimit(resource, Rlimit { current, maximum }).unwrap();
    };
    limit(Resource::Rttime, 250_000, 500_000);
    limit(Resource::Core, 0, 0);
    let priority: libc::c_int = 1;
    // SAFETY: the kernel's `sched_param` is one `int`, which it only reads.
    let status = unsafe {
        libc::syscall(
            libc::SYS_sched_setscheduler,
            0,
            libc::SCHED_FIFO,
            &raw const priority,
        )
    };
    permitted("SCHED_FIFO", status as libc::c_int)
}
