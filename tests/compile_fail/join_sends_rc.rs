fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let shared = std::rc::Rc::new(1);
    pool.join(|| (), move || drop(shared));
    pool.join(|| (), || std::rc::Rc::new(1));
}
