fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let count = std::cell::Cell::new(0);
    pool.scope(|scope| drop(scope.map_iter(0..4, move |item| count.set(item))));
}
