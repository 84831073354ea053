//! Reading what the client can see.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::memory;
use crate::handles::with_client;
use crate::session::time;
use crate::types::{HwClient, HwError, HwPose, HwPrediction, HwProp};

/// Gives the pose at `now` of each entity in view, then of each distant player from the nearest on.
/// It writes as many as fit, and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_poses(
    client: HwClient,
    now: f64,
    out: *mut HwPose,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let poses = session.poses(time(now)?)?;
        // SAFETY: the module's contract.
        unsafe { memory::write_all(poses, out, capacity) }
    })
}

/// Gives the player's own place, ahead of the server. It needs `hw_client_predict`.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_prediction(
    client: HwClient,
    out: Option<&mut MaybeUninit<HwPrediction>>,
) -> i32 {
    with_client(client, |session| memory::write(session.prediction()?, out))
}

/// Gives a player's name. It may arrive a little after the player has come into view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_player_name(
    client: HwClient,
    user_id: u32,
    out: *mut c_char,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let player = session.client()?.world().player_by_user_id(user_id);
        let player = player.ok_or_else(|| HwError::NotFound.because("No such name is known."))?;
        // SAFETY: the module's contract.
        unsafe { memory::write_text(&player.name, out, capacity) }
    })
}

/// Gives the class of the entity `index`, such as `CRocket`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_class_name(
    client: HwClient,
    index: u32,
    out: *mut c_char,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let name = session.entity(index)?.class_name();
        // SAFETY: the module's contract.
        unsafe { memory::write_text(name, out, capacity) }
    })
}

/// Gives the name of the prop at `position`, counted from 0, among those of the entity `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_prop_name(
    client: HwClient,
    index: u32,
    position: u32,
    out: *mut c_char,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let prop = session.entity(index)?.props().nth(position as usize);
        let (name, _) = prop.ok_or_else(|| HwError::NotFound.because("It has no more props."))?;
        // SAFETY: the module's contract.
        unsafe { memory::write_text(name, out, capacity) }
    })
}

/// Returns the number by which this client reads the prop `name`, in any class, level and
/// connection. It can be asked before connecting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_find_prop(client: HwClient, name: *const c_char) -> HwProp {
    // SAFETY: the module's contract.
    with_client(client, |session| session.find_prop(unsafe { memory::text(name) }?))
}

/// Gives an integer, float, vector or array prop of the entity `index`, from the latest snapshot.
/// It writes as many numbers as fit, and returns how many the prop has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_prop_numbers(
    client: HwClient,
    index: u32,
    prop: HwProp,
    out: *mut f64,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let value = session.prop(index, prop)?;
        let numbers = value.as_numbers()?.iter().copied();
        // SAFETY: the module's contract.
        unsafe { memory::write_all(numbers, out, capacity) }
    })
}

/// Gives a text prop of the entity `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_prop_text(
    client: HwClient,
    index: u32,
    prop: HwProp,
    out: *mut c_char,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let value = session.prop(index, prop)?;
        // SAFETY: the module's contract.
        unsafe { memory::write_text(value.as_text()?, out, capacity) }
    })
}

/// Gives a cvar that the server has sent, such as `sv_gravity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_cvar(
    client: HwClient,
    name: *const c_char,
    out: *mut c_char,
    capacity: usize,
) -> i32 {
    // SAFETY: the module's contract.
    with_client(client, |session| unsafe {
        let value = session.client()?.world().cvar(memory::text(name)?);
        let value = value.ok_or_else(|| HwError::NotFound.because("No such cvar was sent."))?;
        memory::write_text(value, out, capacity)
    })
}
