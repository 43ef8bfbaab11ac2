fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    pool.fold(0..4, || std::rc::Rc::new(0), |total, _| total, |left, _| left);
}
