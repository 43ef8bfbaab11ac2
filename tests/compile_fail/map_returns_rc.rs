use std::rc::Rc;

fn main() {
    let pool = handoff_pool::Pool::new(1).unwrap();
    pool.map(0..4, Rc::new);
}
