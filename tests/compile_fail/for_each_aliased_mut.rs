fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let mut sum = 0;
    pool.for_each(0..4, |item| sum += item);
}
