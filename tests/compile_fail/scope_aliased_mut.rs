fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let mut count = 0;
    pool.scope(|scope| {
        scope.spawn(|| count += 1);
        scope.spawn(|| count += 1);
    });
}
