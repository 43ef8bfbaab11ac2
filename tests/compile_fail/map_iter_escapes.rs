fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let _results = pool.scope(|scope| scope.map_iter(0..4, |item| item));
}
