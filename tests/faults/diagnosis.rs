//! Errors and counters tell a program what went wrong.

use std::error::Error;
use std::io;

use handoff_pool::{OnFull, Pool, RejectReason};

use crate::support::*;

#[test]
fn a_join_error_gives_its_payload_or_itself() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2));
        let cancelled = pool.submit(|| ()).unwrap();
        let panicked = pool.submit(|| boom("disk on fire")).unwrap();
        assert!(cancelled.cancel());
        gate.open();
        let payload = panicked.join().unwrap_err().try_into_panic().unwrap();
        assert_eq!(message_of(payload), "disk on fire");
        let error = cancelled.join().unwrap_err().try_into_panic().unwrap_err();
        assert!(error.is_cancelled());
    });
}

#[test]
fn a_config_error_names_its_setting_unless_a_thread_failed_to_start() {
    watched(|| {
        let mistakes = [
            (fixed(0, 1), "threads"),
            (elastic(0, 10_001, 1), "max_threads"),
            (elastic(3, 2, 1), "core_threads"),
            (fixed(1, usize::MAX), "queue_capacity"),
            (fixed(1, 1).thread_name("a\0"), "thread_name"),
            (fixed(1, 1).pin_to([]), "pin_to"),
            (fixed(1, 1).pin_to([usize::MAX]), "pin_to"),
        ];
        for (builder, setting) in mistakes {
            assert_eq!(builder.build().unwrap_err().setting(), Some(setting));
        }
        let too_few = Pool::new(1).unwrap().resize(0, 0).unwrap_err();
        assert_eq!(too_few.setting(), Some("max_threads"));

        for fault in Fault::ALL {
            let builder = fixed(1, 1).spawner(Starts::failing(fault).spawner());
            assert_eq!(builder.build().unwrap_err().setting(), None, "{fault:?}");
        }
    });
}

#[test]
fn an_error_chain_names_a_rejections_reason_once() {
    watched(|| {
        let pool = Pool::new(1).unwrap();
        pool.shutdown();
        let rejection = || pool.execute(|| ()).unwrap_err();
        let chains = [
            anyhow::Error::from(rejection()),
            anyhow::Error::from(io::Error::from(rejection())),
        ];
        let reason = RejectReason::ShutDown.to_string();
        for chain in chains.map(|chain| format!("{chain:#}")) {
            assert_eq!(chain.matches(&reason).count(), 1, "{chain}");
        }
        assert!(rejection().source().unwrap().is::<RejectReason>());
    });
}

#[test]
fn each_cancelled_task_is_counted_once() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2).on_full(OnFull::Spill));
        let [queued, kept, spilled, dropped] = [(); 4].map(|()| pool.submit(|| ()).unwrap());
        assert!(queued.cancel() && spilled.cancel());
        queued.cancel();
        drop(dropped.cancel_on_drop());
        gate.open();
        pool.wait_idle();
        assert!(!kept.cancel());

        let stats = pool.stats();
        assert_eq!((stats.cancelled, stats.expired), (3, 0));
        assert_eq!((stats.completed, stats.rejected), (2, 0));
    });
}
