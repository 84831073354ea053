//! Maps: to predict on, to draw and to trace through. Clients and threads can share one.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Arc;

use headwater_client::Map;

use super::memory;
use crate::error::guard;
use crate::handles::{MAPS, with_client};
use crate::types::{HwClient, HwError, HwMap, HwRay, HwTrace, HwTriangle};

/// Returns the handle of a built-in map: `arena` or `plains`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_map_builtin(name: *const c_char) -> HwMap {
    guard(|| {
        // SAFETY: the module's contract.
        let name = unsafe { memory::text(name) }?;
        let unknown = || HwError::NotFound.because(format!("{name:?} is no built-in map."));
        MAPS.add(Map::builtin(name).ok_or_else(unknown)?)
    })
}

/// Returns the handle of the map in a `.bsp`, `.bsp.bz2` or `.glb` file. It keeps no pointer into `file`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_map_load(name: *const c_char, file: *const u8, length: usize) -> HwMap {
    guard(|| {
        // SAFETY: the module's contract.
        let (name, file) = unsafe { (memory::text(name)?, memory::array(file, length)?) };
        MAPS.add(Map::from_bytes(name, file).map_err(|error| HwError::Argument.because(error))?)
    })
}

/// Returns a new handle: of the map without its buttons and breakables, to draw it by in a game
/// that has those as entities.
#[unsafe(no_mangle)]
pub extern "C" fn hw_map_without_dynamic_brushes(map: HwMap) -> HwMap {
    guard(|| MAPS.add(Arc::clone(MAPS.get(map)?.without_dynamic_brushes())))
}

/// Returns 1 if the client is in such a game, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_has_dynamic_brushes(client: HwClient) -> i32 {
    with_client(client, |session| Ok(session.client()?.world().has_dynamic_brushes().into()))
}

/// Frees a map's handle. A client that predicts on the map keeps it.
#[unsafe(no_mangle)]
pub extern "C" fn hw_map_free(map: HwMap) -> i32 {
    guard(|| MAPS.remove(map))
}

/// Turns prediction on for this level. It fails unless `map` is the server's, by its digest.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_predict(client: HwClient, map: HwMap) -> i32 {
    with_client(client, |session| {
        let map = MAPS.get(map)?;
        let differs = || HwError::Argument.because("The map is not the same as the server's.");
        session.client()?.predict_on(map).then_some(0).ok_or_else(differs)
    })
}

/// Gives the surfaces of the map's solids, as many as fit, and returns how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_map_triangles(
    map: HwMap,
    out: *mut HwTriangle,
    capacity: usize,
) -> i32 {
    guard(|| {
        let map = MAPS.get(map)?;
        let triangles = map.triangles().map(HwTriangle::from);
        // SAFETY: the module's contract.
        unsafe { memory::write_all(triangles, out, capacity) }
    })
}

/// The same for the solid entity `index`, around its origin and unturned. An entity that is not
/// solid has none. It needs `hw_client_predict`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_solid_triangles(
    client: HwClient,
    index: u32,
    out: *mut HwTriangle,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let (entity, client) = (session.entity(index)?.clone(), session.client()?);
        let map = client.map().ok_or_else(|| HwError::State.because("The client has no map."))?;
        let triangles =
            client.world().collider(&entity).map(|it| it.triangles(map)).unwrap_or_default();
        // SAFETY: the module's contract.
        unsafe { memory::write_all(triangles.into_iter().map(HwTriangle::from), out, capacity) }
    })
}

/// Follows a shot through the map. Players do not stop it.
#[unsafe(no_mangle)]
pub extern "C" fn hw_map_trace(
    map: HwMap,
    ray: Option<&HwRay>,
    out: Option<&mut MaybeUninit<HwTrace>>,
) -> i32 {
    guard(|| {
        let (map, HwRay { start, end }) = (MAPS.get(map)?, *memory::present(ray)?);
        if !start.iter().chain(&end).all(|number| number.is_finite()) {
            return Err(HwError::Argument.because("A ray takes finite numbers."));
        }
        let trace = map.trace_ray(start.into(), end.into());
        let (end, normal) = (trace.end.into(), trace.normal.into());
        memory::write(HwTrace { end, normal, fraction: trace.fraction }, out)
    })
}
