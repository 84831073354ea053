//! Reads and writes the host's memory. Each function needs the contract of [`super`].

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::slice;

use crate::error::{Error, Result};
use crate::types::HwError;

fn null() -> Error {
    HwError::Null.because("A pointer is null.")
}

/// For an argument that points to one value.
pub fn present<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(null)
}

pub fn write<T>(value: T, out: Option<&mut MaybeUninit<T>>) -> Result<usize> {
    present(out)?.write(value);
    Ok(0)
}

/// Catches what is no array at all, such as a negative length that a host has cast.
fn check_array<T>(start: *const T, count: usize) -> Result<()> {
    if start.is_null() {
        return Err(null());
    }
    let fits = start.is_aligned() && count <= i32::MAX as usize / size_of::<T>();
    let wrong = || HwError::Argument.because("An array is misaligned, or longer than 2 GiB.");
    fits.then_some(()).ok_or_else(wrong)
}

pub unsafe fn text<'a>(start: *const c_char) -> Result<&'a str> {
    check_array(start, 1)?;
    // SAFETY: it is not null, and by the contract it ends in a zero byte.
    let text = unsafe { CStr::from_ptr(start) }.to_str();
    text.map_err(|_| HwError::Argument.because("A text is not UTF-8."))
}

pub unsafe fn array<'a, T>(start: *const T, length: usize) -> Result<&'a [T]> {
    check_array(start, length)?;
    // SAFETY: it is aligned and not null, and by the contract it has that many.
    Ok(unsafe { slice::from_raw_parts(start, length) })
}

pub unsafe fn room<'a, T>(start: *mut T, capacity: usize) -> Result<&'a mut [MaybeUninit<T>]> {
    if capacity == 0 {
        return Ok(&mut []);
    }
    check_array(start, capacity)?;
    // SAFETY: it is aligned and not null, and by the contract it has room for that many.
    Ok(unsafe { slice::from_raw_parts_mut(start.cast(), capacity) })
}

/// Writes as many as fit, and returns how many there are.
pub unsafe fn write_all<T>(
    values: impl IntoIterator<Item = T>,
    out: *mut T,
    capacity: usize,
) -> Result<usize> {
    // SAFETY: the contract.
    let mut places = unsafe { room(out, capacity) }?.iter_mut();
    let write = |count, value| {
        places.next().map(|place| place.write(value));
        count + 1
    };
    Ok(values.into_iter().fold(0, write))
}

/// Writes the whole characters that fit and a zero byte, and returns the length of all of `text`.
pub unsafe fn write_text(text: &str, out: *mut c_char, capacity: usize) -> Result<usize> {
    let part = &text[..text.floor_char_boundary(capacity.saturating_sub(1))];
    // SAFETY: the contract.
    unsafe { write_all(part.bytes().chain([0]), out.cast(), capacity) }?;
    Ok(text.len())
}
