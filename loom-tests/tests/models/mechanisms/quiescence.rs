use super::publishes;
use crate::lifecycle::quiescence::{Quiescence, Request};

#[test]
fn a_request_is_published() {
    publishes(
        Quiescence::default,
        |quiescence| _ = quiescence.request(),
        |quiescence| quiescence.pending().is_some(),
    );
}

#[test]
fn serving_a_request_publishes() {
    fn requested() -> (Quiescence, Request) {
        let quiescence = Quiescence::default();
        let request = quiescence.request();
        (quiescence, request)
    }

    publishes(
        requested,
        |(quiescence, request)| quiescence.serve(*request),
        |(quiescence, request)| quiescence.is_served(*request),
    );
}
