use std::rc::Rc;

fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    let shared = Rc::new(1);
    pool.scope(|scope| _ = scope.spawn(move || drop(shared)));
}
