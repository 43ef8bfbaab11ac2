use std::rc::Rc;

fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let shared = Rc::new(1);
    let _ = pool.execute(move || drop(shared));
}
