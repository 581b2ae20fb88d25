//! The C boundary.
//!
//! Vulkan's rules of valid usage make the application answer for its pointers and handles. The
//! functions here rest on that, so they are given nothing else, and what they lend is not kept past
//! the command that it came with.

#![allow(unsafe_code)]

mod bytes;
mod call;
mod handle;
mod loader;
mod system;

use std::ffi::{CStr, c_char, c_void};

use ash::vk;

pub use bytes::{copy_bytes, read_bytes, write_bytes};
pub use call::{Command, Function};
pub use handle::{Handle, destroy};
pub use system::{at_exit, total_memory, xcb_connection, xcb_of_display};

/// What a command gives. Its `Err` may also be a status such as `TIMEOUT`.
pub type Outcome<T = ()> = Result<T, vk::Result>;
/// Callbacks for host memory, which a driver may ignore.
pub type Allocator = *const c_void;

pub fn list<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: valid usage has `count` elements there.
    unsafe { std::slice::from_raw_parts(first, count as usize) }
}

pub fn list_mut<'a, T>(first: *mut T, count: u32) -> &'a mut [T] {
    if first.is_null() || count == 0 {
        return &mut [];
    }
    // SAFETY: valid usage has room for `count` elements there, for this command alone to write.
    unsafe { std::slice::from_raw_parts_mut(first, count as usize) }
}

pub fn optional<'a, T>(pointer: *const T) -> Option<&'a T> {
    list(pointer, 1).first()
}

/// What lies `offset` bytes into the application's data, however it is aligned.
pub fn read_at<T: Copy>(data: *const c_void, offset: usize) -> T {
    // SAFETY: valid usage has a `T` there.
    unsafe { data.byte_add(offset).cast::<T>().read_unaligned() }
}

pub fn text<'a>(pointer: *const c_char) -> std::borrow::Cow<'a, str> {
    if pointer.is_null() {
        return "".into();
    }
    // SAFETY: valid usage has a string that ends in a null there.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy()
}

/// A fixed array that holds a string.
pub fn name<const N: usize>(text: &str) -> [c_char; N] {
    std::array::from_fn(|index| text.as_bytes().get(index).map_or(0, |&byte| byte as c_char))
}

/// The type and address of each structure in a `pNext` chain.
pub fn chain(next: *const c_void) -> impl Iterator<Item = (vk::StructureType, *const c_void)> {
    let header = |pointer: *const c_void| optional(pointer.cast::<vk::BaseInStructure>());
    let links = std::iter::successors(Some(next), move |&own| {
        header(own).map(|own| own.p_next.cast())
    });
    links.map_while(move |own| Some((header(own)?.s_type, own)))
}

pub fn find<'a, T: vk::TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    optional(chain(next).find(|own| own.0 == T::STRUCTURE_TYPE)?.1.cast())
}

pub fn find_mut<'a, T: vk::TaggedStructure>(next: *mut c_void) -> Option<&'a mut T> {
    let found = chain(next).find(|own| own.0 == T::STRUCTURE_TYPE)?;
    list_mut(found.1.cast_mut().cast(), 1).first_mut()
}

/// The first `count` flags of a structure of features, after its header.
pub fn flags<'a>(features: *const c_void, count: usize) -> &'a mut [vk::Bool32] {
    let first = features.wrapping_byte_add(size_of::<vk::BaseOutStructure>());
    list_mut(first.cast_mut().cast(), count as u32)
}

/// Answers a command that is called once for a count and again for the items.
pub fn enumerate_with<T, I>(
    count: &mut u32,
    first: *mut T,
    items: &[I],
    put: impl Fn(&mut T, &I),
) -> Outcome {
    let room = if first.is_null() { u32::MAX } else { *count };
    *count = room.min(items.len() as u32);
    list_mut(first, *count)
        .iter_mut()
        .zip(items)
        .for_each(|(place, item)| put(place, item));
    if (room as usize) < items.len() {
        Err(vk::Result::INCOMPLETE)
    } else {
        Ok(())
    }
}

pub fn enumerate<T: Copy>(count: &mut u32, first: *mut T, items: &[T]) -> Outcome {
    enumerate_with(count, first, items, |place, &item| *place = item)
}

/// The bits of a clear value: four channels, or a depth and a stencil value.
pub fn clear_bits(value: &vk::ClearValue) -> [u32; 4] {
    // SAFETY: every member of the union is plain words.
    unsafe { value.color.uint32 }
}
