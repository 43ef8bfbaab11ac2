//! The scheduler: which thread has which CPU, and whose turn is next in virtual time.
//!
//! This only keeps the books. A caller that gives up its turn or its CPU here then suspends itself.

use super::cache::CpuMask;
use super::{Costs, Machine};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub(crate) type ThreadId = usize;

/// The time of an event that never comes.
pub(super) const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Running,
    /// On a CPU, and skipping ahead through work that touches nothing shared.
    Working,
    /// On a CPU, and skipping ahead through polls, until that CPU loses a cache line.
    Spinning,
    /// Waiting for a CPU.
    Ready,
    Blocked,
    Ended,
}

pub(super) struct Thread {
    pub(super) status: Status,
    /// The CPU that it has, or last had.
    pub(super) cpu: usize,
    /// When it next acts. Its entries in `events` for any other time are stale.
    due: u64,
    on_cpu_since: u64,
    slice_end: u64,
    past_cpu_time: u64,
    /// When its buffered stores will all have their lines.
    pub(super) stores_done: u64,
    /// Whether anything that it polls may have changed since it last cleared this.
    pub(super) must_poll: bool,
}

pub(super) struct Kernel {
    /// The current thread's clock.
    pub(super) now: u64,
    pub(super) current: ThreadId,
    pub(super) threads: Vec<Thread>,
    /// How often a sleep has ended, by a timer or a wake-up.
    pub(super) wakeups: u64,
    cpus: Vec<Option<ThreadId>>,
    /// The `Ready` threads, in two queues.
    woken: VecDeque<ThreadId>,
    preempted: VecDeque<ThreadId>,
    events: BinaryHeap<Reverse<(u64, ThreadId)>>,
    costs: Costs,
}

impl Kernel {
    pub(super) fn new(machine: &Machine) -> Self {
        assert!((1..=CpuMask::BITS as usize).contains(&machine.cpus));
        Self {
            now: 0,
            current: 0,
            threads: Vec::new(),
            wakeups: 0,
            cpus: vec![None; machine.cpus],
            woken: VecDeque::new(),
            preempted: VecDeque::new(),
            events: BinaryHeap::new(),
            costs: machine.costs,
        }
    }

    pub(super) fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    pub(super) fn add_thread(&mut self) -> ThreadId {
        let id = self.threads.len();
        self.threads.push(Thread {
            status: Status::Blocked,
            cpu: id % self.cpus.len(),
            due: NEVER,
            on_cpu_since: 0,
            slice_end: 0,
            past_cpu_time: 0,
            stores_done: 0,
            must_poll: true,
        });
        self.make_ready(id);
        id
    }

    /// Moves the clock to the next thread that can act, and makes it the current one.
    pub(super) fn next_turn(&mut self) -> Option<ThreadId> {
        loop {
            let Reverse((time, id)) = self.events.pop()?;
            if self.threads[id].due != time {
                continue;
            }
            self.now = time;
            if self.wake(id) {
                continue;
            }
            self.current = id;
            self.me().status = Status::Running;
            self.me().due = NEVER;
            return Some(id);
        }
    }

    fn schedule(&mut self, id: ThreadId, time: u64) {
        self.threads[id].due = time;
        if time != NEVER {
            self.events.push(Reverse((time, id)));
        }
    }

    /// Gives up the turn if another thread's comes first, and says whether it did.
    #[must_use]
    pub(super) fn give_way(&mut self) -> bool {
        let is_ahead = self.events.peek().is_some_and(|next| next.0.0 < self.now);
        if is_ahead {
            self.schedule(self.current, self.now);
        }
        is_ahead
    }

    /// Gives up the turn until `time` or the end of the slice, as `Working` or `Spinning`.
    pub(super) fn skip_ahead(&mut self, status: Status, time: u64) {
        self.me().status = status;
        let time = time.min(self.me().slice_end).max(self.now);
        self.schedule(self.current, time);
    }

    /// Tells the threads on `cpus` that they have lost a cache line.
    pub(super) fn invalidate(&mut self, mut cpus: CpuMask) {
        while cpus != 0 {
            if let Some(id) = self.cpus[cpus.trailing_zeros() as usize] {
                self.threads[id].must_poll = true;
                if self.threads[id].status == Status::Spinning {
                    self.threads[id].status = Status::Running;
                    self.schedule(id, self.now);
                }
            }
            cpus &= cpus - 1;
        }
    }

    /// Gives up the CPU if the slice is over and a thread waits, and says whether it did.
    #[must_use]
    pub(super) fn end_slice_if_due(&mut self) -> bool {
        if self.now < self.me().slice_end {
            return false;
        }
        self.me().slice_end = self.now + self.costs.time_slice;
        self.yield_cpu()
    }

    /// Gives up the CPU if a thread waits, and says whether it did.
    #[must_use]
    pub(super) fn yield_cpu(&mut self) -> bool {
        if self.woken.is_empty() && self.preempted.is_empty() {
            return false;
        }
        self.preempted.push_back(self.current);
        self.leave_cpu(Status::Ready);
        true
    }

    /// Gives up the CPU until a wake-up, or `alarm`.
    pub(super) fn block(&mut self, alarm: u64) {
        self.leave_cpu(Status::Blocked);
        self.schedule(self.current, alarm);
    }

    pub(super) fn leave_cpu(&mut self, status: Status) {
        let now = self.now;
        let me = self.me();
        me.status = status;
        me.past_cpu_time += now - me.on_cpu_since;
        let cpu = me.cpu;
        self.cpus[cpu] = None;
        if let Some(next) = self
            .woken
            .pop_front()
            .or_else(|| self.preempted.pop_front())
        {
            self.dispatch(next, cpu, self.costs.context_switch);
        }
    }

    /// Ends a thread's sleep, and says whether it was asleep.
    pub(super) fn wake(&mut self, id: ThreadId) -> bool {
        let is_asleep = self.threads[id].status == Status::Blocked;
        if is_asleep {
            self.wakeups += 1;
            self.make_ready(id);
        }
        is_asleep
    }

    /// The thread takes its last CPU, or any idle one. Failing that it goes ahead of the threads that
    /// were pre-empted, as a fair scheduler favours one that has slept.
    fn make_ready(&mut self, id: ThreadId) {
        let last = self.threads[id].cpu;
        let mut nearest_first = (last..self.cpus.len()).chain(0..last);
        if let Some(cpu) = nearest_first.find(|&cpu| self.cpus[cpu].is_none()) {
            return self.dispatch(id, cpu, self.costs.wake_latency);
        }
        self.threads[id].status = Status::Ready;
        self.threads[id].due = NEVER;
        self.woken.push_back(id);
        self.cut_a_slice_short();
    }

    /// Picks the thread that has had its CPU longest, of those whose slices can still be cut.
    fn cut_a_slice_short(&mut self) {
        let earliest_end = |thread: &Thread| {
            (thread.on_cpu_since + self.costs.protected_slice).max(self.now + self.costs.wake_call)
        };
        let running = self
            .cpus
            .iter()
            .flatten()
            .map(|&id| (id, &self.threads[id]));
        let victim = running
            .filter(|(_, thread)| earliest_end(thread) < thread.slice_end)
            .min_by_key(|(_, thread)| thread.on_cpu_since)
            .map(|(id, thread)| (id, earliest_end(thread)));
        let Some((id, end)) = victim else { return };
        let thread = &mut self.threads[id];
        thread.slice_end = end;
        if thread.status != Status::Running && end < thread.due {
            self.schedule(id, end);
        }
    }

    fn dispatch(&mut self, id: ThreadId, cpu: usize, delay: u64) {
        let start = self.now + delay;
        self.cpus[cpu] = Some(id);
        let thread = &mut self.threads[id];
        thread.status = Status::Running;
        thread.cpu = cpu;
        thread.on_cpu_since = start;
        thread.slice_end = start + self.costs.time_slice;
        thread.must_poll = true;
        self.schedule(id, start);
    }

    /// How long a thread has had a CPU, in all.
    pub(super) fn cpu_time(&self, id: ThreadId) -> u64 {
        let thread = &self.threads[id];
        if self.cpus[thread.cpu] == Some(id) {
            thread.past_cpu_time + self.now.saturating_sub(thread.on_cpu_since)
        } else {
            thread.past_cpu_time
        }
    }
}
