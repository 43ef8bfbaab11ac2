fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    pool.scope(|scope| {
        let dies_before_the_task = 1;
        scope.spawn(|| dies_before_the_task + 1);
    });
}
