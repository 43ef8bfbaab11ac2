fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    pool.for_each((0..4).map(std::rc::Rc::new), drop);
}
