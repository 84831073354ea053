//! Tables with a place for every entity index, of which few are ever used.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::{Advice, MmapMut};

/// Zeros that take up memory only where they have been written to.
///
/// A `vec![0; n]` does that only the first time. Once the allocator has seen such a block freed it
/// serves the next from its heap, and clears it by hand, so that each new level would make all of
/// every shard's tables resident.
pub struct SparseTable<T>(MmapMut, PhantomData<T>);

impl<T: Pod> SparseTable<T> {
    pub fn zeroed(len: usize) -> Self {
        let layout = std::alloc::Layout::array::<T>(len).expect("a table is a few megabytes");
        let memory = MmapMut::map_anon(layout.size());
        let memory = memory.unwrap_or_else(|_| std::alloc::handle_alloc_error(layout));
        // A kernel without huge pages refuses the advice, and has no need of it.
        let _ = memory.advise(Advice::NoHugePage);
        Self(memory, PhantomData)
    }
}

impl<T: Pod> Deref for SparseTable<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for SparseTable<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
