//! Memory for values that one thread makes and another consumes.
//!
//! An allocator is at its slowest when each block is freed by another thread. So values are packed
//! side by side into a chunk, which goes back whole with the last of them. The chunk's count starts
//! high and is settled when the arena moves on, so placing a value writes nothing that the consumer
//! writes.

use super::ref_count::RefCount;
use crate::sys::CachePadded;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

const CHUNK_BYTES: usize = 16 << 10;
/// A larger value would waste too much of a chunk's end.
const LARGEST: usize = CHUNK_BYTES / 8;
/// One value that lives long keeps its whole chunk, so an arena makes no more than this at a time.
const MOST_CHUNKS: usize = 256;
/// A chunk costs about as much as this many allocations of a value.
const FORERUNNERS: usize = 3;
/// More than a chunk can hold values, since each takes at least a byte.
const LEASES: usize = CHUNK_BYTES + 1;

#[repr(C)]
struct Chunk {
    leases: RefCount,
    /// Counts the chunk in its arena.
    census: Arc<()>,
    bytes: [MaybeUninit<u8>; CHUNK_BYTES],
}

/// Keeps a chunk allocated.
struct ChunkRef(NonNull<Chunk>);

// SAFETY: a lease touches only the chunk's atomic count, until the last frees it with its `Arc`.
unsafe impl Send for ChunkRef {}
// SAFETY: a shared lease can do nothing.
unsafe impl Sync for ChunkRef {}

impl ChunkRef {
    /// # Safety
    ///
    /// The caller owns `count` leases on `chunk`, and gives them up.
    #[inline]
    unsafe fn release(chunk: NonNull<Chunk>, count: usize) {
        // SAFETY: the leases keep the chunk alive. Only the count is borrowed, not the values.
        let leases = unsafe { &(*chunk.as_ptr()).leases };
        if leases.remove(count) {
            // SAFETY: the chunk came from a box, and no lease is left.
            drop(unsafe { Box::from_non_null(chunk) });
        }
    }
}

impl Drop for ChunkRef {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is one lease.
        unsafe { Self::release(self.0, 1) }
    }
}

/// The chunk that an arena is filling.
struct Cursor {
    /// Stands for all the `unissued` leases.
    chunk: ManuallyDrop<ChunkRef>,
    unissued: usize,
    used_bytes: usize,
}

impl Cursor {
    #[cold]
    fn new(census: Arc<()>) -> Self {
        let chunk = Box::into_non_null(Box::<Chunk>::new_uninit()).cast::<Chunk>();
        // SAFETY: the memory is this thread's, and the third field may stay uninitialised.
        unsafe {
            (&raw mut (*chunk.as_ptr()).leases).write(RefCount::new(LEASES));
            (&raw mut (*chunk.as_ptr()).census).write(census);
        }
        Self {
            chunk: ManuallyDrop::new(ChunkRef(chunk)),
            unissued: LEASES,
            used_bytes: 0,
        }
    }

    /// Aligned room for a `T` that overlaps no other, if the chunk has it.
    #[inline]
    fn reserve<T>(&mut self) -> Option<(NonNull<T>, ChunkRef)> {
        let chunk = self.chunk.0;
        // SAFETY: the cursor's leases keep the chunk alive.
        let bytes = unsafe { &raw mut (*chunk.as_ptr()).bytes }.cast::<u8>();
        let start =
            (bytes.addr() + self.used_bytes).next_multiple_of(align_of::<T>()) - bytes.addr();
        let end = start + size_of::<T>().max(1);
        (end <= CHUNK_BYTES).then(|| {
            (self.used_bytes, self.unissued) = (end, self.unissued - 1);
            // SAFETY: `start` is inside the chunk.
            let room = unsafe { NonNull::new_unchecked(bytes.add(start)) };
            (room.cast(), ChunkRef(chunk))
        })
    }

    /// Starts the chunk over if every value in it is gone, and says whether it did.
    fn try_reuse(&mut self) -> bool {
        let chunk = self.chunk.0.as_ptr();
        // SAFETY: the cursor's leases keep the chunk alive. Only the count is borrowed.
        if !unsafe { &(*chunk).leases }.is(self.unissued) {
            return false;
        }
        // SAFETY: no other lease is left, and `is` has seen the last one's final access.
        unsafe { (*chunk).leases = RefCount::new(LEASES) };
        (self.unissued, self.used_bytes) = (LEASES, 0);
        true
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        // SAFETY: these leases were never handed out, and there is at least one.
        unsafe { ChunkRef::release(self.chunk.0, self.unissued) }
    }
}

/// Makes [`ArenaBox`]s, which may outlive it.
#[derive(Default)]
pub(crate) struct Arena {
    cursor: Option<Cursor>,
    census: Option<Arc<()>>,
    /// Values so far that went without a chunk, because they may be the only ones.
    forerunners: usize,
}

impl Arena {
    /// Whether a `T` is small enough for a chunk.
    pub(crate) const fn packs<T>() -> bool {
        size_of::<T>() <= LARGEST && align_of::<T>() <= LARGEST
    }

    #[inline]
    fn reserve<T>(&mut self) -> Option<(NonNull<T>, ChunkRef)> {
        if !Self::packs::<T>() {
            return None;
        }
        let room = self.cursor.as_mut().and_then(Cursor::reserve);
        room.or_else(|| self.next_chunk()?.reserve())
    }

    fn next_chunk(&mut self) -> Option<&mut Cursor> {
        if self.cursor.as_mut().is_some_and(Cursor::try_reuse) {
            return self.cursor.as_mut();
        }
        if self.forerunners < FORERUNNERS {
            self.forerunners += 1;
            return None;
        }
        let census = self.census.get_or_insert_default();
        let chunks = Arc::strong_count(census) - 1;
        (chunks < MOST_CHUNKS).then(|| self.cursor.insert(Cursor::new(Arc::clone(census))))
    }
}

/// An arena for any thread. None waits for it: one that finds it in use allocates for itself.
pub(crate) struct SharedArena(CachePadded<Mutex<Arena>>);

impl Default for SharedArena {
    /// The census is made now, so that no value costs more than one allocation.
    fn default() -> Self {
        let census = Some(Arc::default());
        Self(
            Mutex::new(Arena {
                census,
                ..Arena::default()
            })
            .into(),
        )
    }
}

impl SharedArena {
    #[inline]
    pub(crate) fn place<T>(&self, value: T) -> ArenaBox<T> {
        ArenaBox::new(self.0.try_lock().ok().as_deref_mut(), || value)
    }
}

/// A `Box` whose memory may be part of a chunk.
pub(crate) struct ArenaBox<T: ?Sized> {
    value: NonNull<T>,
    /// `None` if `value` is a real box.
    lease: Option<ChunkRef>,
    owns: PhantomData<Box<T>>,
}

// SAFETY: it owns its value, as a box does.
unsafe impl<T: ?Sized + Send> Send for ArenaBox<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Sync> Sync for ArenaBox<T> {}

impl<T> ArenaBox<T> {
    /// If `arena` has no room for it, this is an allocation of its own. The value is made once
    /// there is room, which saves a copy.
    #[inline]
    pub(crate) fn new(arena: Option<&mut Arena>, make: impl FnOnce() -> T) -> Self {
        let (room, lease) = match arena.and_then(Arena::reserve::<T>) {
            Some((room, lease)) => (room, Some(lease)),
            None => (Box::into_non_null(Box::<T>::new_uninit()).cast(), None),
        };
        // SAFETY: the room is aligned for a `T`, and nobody else has it.
        unsafe { room.write(make()) };
        Self {
            value: room,
            lease,
            owns: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn into_inner(self) -> T {
        // SAFETY: the two types have one layout, and the value is moved out just once.
        let emptied = unsafe { self.cast(NonNull::cast::<ManuallyDrop<T>>) };
        // SAFETY: as above.
        ManuallyDrop::into_inner(unsafe { emptied.value.read() })
    }
}

impl<T: ?Sized> ArenaBox<T> {
    /// # Safety
    ///
    /// `cast` keeps the address and its provenance, and the value is a valid `U` of the same layout.
    /// It will be dropped as a `U`.
    #[inline]
    pub(super) unsafe fn cast<U: ?Sized>(
        self,
        cast: impl FnOnce(NonNull<T>) -> NonNull<U>,
    ) -> ArenaBox<U> {
        let mut old = ManuallyDrop::new(self);
        ArenaBox {
            value: cast(old.value),
            lease: old.lease.take(),
            owns: PhantomData,
        }
    }

    /// The value's address, which borrows nothing.
    #[inline]
    pub(super) fn as_ptr(&self) -> *mut T {
        self.value.as_ptr()
    }
}

impl<T: ?Sized> Deref for ArenaBox<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the value lives as long as its box.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for ArenaBox<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the value is this box's alone.
        unsafe { self.value.as_mut() }
    }
}

impl<T: ?Sized> Drop for ArenaBox<T> {
    #[inline]
    fn drop(&mut self) {
        match self.lease {
            // SAFETY: this box owns the value. The lease goes after it, even if that panics.
            Some(_) => unsafe { self.value.drop_in_place() },
            // SAFETY: the pointer came from a box.
            None => drop(unsafe { Box::from_non_null(self.value) }),
        }
    }
}
