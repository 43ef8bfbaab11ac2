fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let mut escaped = None;
    pool.scope(|scope| escaped = Some(scope.spawn(|| 1)));
}
