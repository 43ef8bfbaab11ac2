fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    pool.scope(|scope| {
        let (items, offset) = ([1, 2], 3);
        std::mem::forget(scope.map_iter(&items, |item| *item));
        std::mem::forget(scope.map_iter(0..4, |item| item + offset));
    });
}
