fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let mut count = 0;
    pool.join(|| count += 1, || count += 1);
}
