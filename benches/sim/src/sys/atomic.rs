//! std's atomics, with a charge for each access. All of them act as if sequentially consistent.

use crate::machine::Access::{Load, Store, Update};
use crate::machine::cpu::{self, touch};
use std::sync::atomic::{self, Ordering};

pub(crate) fn fence(order: Ordering) {
    if order == Ordering::SeqCst {
        cpu::fence();
    }
}

/// Free, as on x86.
pub(crate) fn fence_after_rmw(_order: Ordering) {}

macro_rules! atomic {
    ($name:ident $(<$generic:ident>)?, $value:ty, $($update:ident)*) => {
        #[derive(Debug, Default)]
        pub struct $name $(<$generic>)? (atomic::$name $(<$generic>)?);

        impl $(<$generic>)? $name $(<$generic>)? {
            pub const fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }

            /// Reads the value for free, and lets no other thread act.
            pub(super) fn peek(&self) -> $value {
                self.0.load(Ordering::Acquire)
            }

            pub fn get_mut(&mut self) -> &mut $value {
                self.0.get_mut()
            }

            pub fn into_inner(self) -> $value {
                self.0.into_inner()
            }

            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                touch(self, Load);
                self.0.load(order)
            }

            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                touch(self, if order == Ordering::SeqCst { Update } else { Store });
                self.0.store(value, order);
            }

            #[track_caller]
            pub fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                touch(self, Update);
                self.0.compare_exchange(current, new, success, failure)
            }

            #[track_caller]
            pub fn compare_exchange_weak(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.compare_exchange(current, new, success, failure)
            }

            #[track_caller]
            pub fn try_update(
                &self,
                success: Ordering,
                failure: Ordering,
                mut update: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut seen = self.load(failure);
                while let Some(new) = update(seen) {
                    match self.compare_exchange(seen, new, success, failure) {
                        Ok(old) => return Ok(old),
                        Err(changed) => seen = changed,
                    }
                }
                Err(seen)
            }

            $(
                #[track_caller]
                pub fn $update(&self, value: $value, order: Ordering) -> $value {
                    touch(self, Update);
                    self.0.$update(value, order)
                }
            )*
        }

        impl $(<$generic>)? From<$value> for $name $(<$generic>)? {
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }
    };
}

macro_rules! integers {
    ($($name:ident $value:ty),*) => {$(
        atomic!($name, $value, swap fetch_and fetch_or fetch_xor fetch_add fetch_sub fetch_max fetch_min);
    )*};
}

atomic!(AtomicBool, bool, swap fetch_and fetch_or);
atomic!(AtomicPtr<T>, *mut T, swap);
integers!(AtomicU8 u8, AtomicU16 u16, AtomicU32 u32, AtomicU64 u64, AtomicUsize usize, AtomicIsize isize);

/// A cell whose every use is charged as a store to its first line.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value.into())
    }

    #[track_caller]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        // An empty value's address may be that of another block.
        if size_of::<T>() > 0 {
            touch(self, Store);
        }
        access(self.0.get())
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}
