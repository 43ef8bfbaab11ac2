fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let local = 1;
    let borrowed = &local;
    pool.execute(move || assert_eq!(*borrowed, 1)).unwrap();
}
