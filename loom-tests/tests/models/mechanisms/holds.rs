use super::duel;
use crate::lifecycle::holds::Holds;
use crate::support::{Data, Search};
use std::sync::Arc;

#[test]
fn a_hold_is_refused_or_delays_the_seal() {
    Search::EXHAUSTIVE.expect([(false, true), (true, false)], || {
        duel(&Arc::default(), Holds::try_acquire, Holds::close)
    });
}

#[test]
fn one_of_a_release_and_a_close_seals_and_sees_what_the_other_did() {
    Search::EXHAUSTIVE.expect([(false, true), (true, false)], || {
        let shared = Arc::<(Holds, [Data; 2])>::default();
        assert!(shared.0.try_acquire());
        let finish = |own: usize, is_last: fn(&Holds) -> bool| {
            move |(holds, written): &(Holds, [Data; 2])| {
                written[own].bump();
                is_last(holds) && written[1 - own].get() == 1
            }
        };
        duel(&shared, finish(0, Holds::release), finish(1, Holds::close))
    });
}
