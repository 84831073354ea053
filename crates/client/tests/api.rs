//! What a program that has only this crate relies on.

use headwater_client::{
    Client, Config, MAX_DATAGRAM_BYTES, Map, MapEntity, PropValue, Time, Trace, Vec2, Vec3,
};

/// Clients from here all make the same random choices, and so the same datagrams.
fn client(datagram_bytes: usize) -> Client {
    let mut config = Config::new("walker");
    config.datagram_bytes = datagram_bytes;
    config.seed = Some(1);
    Client::new(config)
}

fn first_datagram() -> Vec<u8> {
    let mut out = [0; MAX_DATAGRAM_BYTES];
    let len = client(600).poll_transmit(Time::ZERO, &mut out).unwrap();
    out[..len].to_vec()
}

#[test]
fn a_slice_of_the_datagram_size_or_more_gets_what_an_array_gets() {
    for room in [600, 4096] {
        let (mut client, mut out) = (client(600), vec![0; room]);
        let len = client.poll_transmit_slice(Time::ZERO, &mut out).unwrap().unwrap();
        assert_eq!(out[..len], first_datagram());
        assert_eq!(client.poll_transmit_slice(Time::ZERO, &mut out), Ok(None));
    }
}

#[test]
fn a_slice_that_is_too_small_loses_nothing() {
    let (mut client, mut out) = (client(600), [0xAA; 600]);
    let due = client.due();
    for room in [0, 599] {
        let error = client.poll_transmit_slice(Time::ZERO, &mut out[..room]).unwrap_err();
        assert_eq!(error.needed, 600);
    }
    assert_eq!((out, client.due()), ([0xAA; 600], due));

    let len = client.poll_transmit_slice(Time::ZERO, &mut out).unwrap().unwrap();
    assert_eq!(out[..len], first_datagram());
}

#[test]
fn the_datagram_size_is_held_to_the_protocols_range() {
    for (setting, needed) in [(0, 576), (usize::MAX, MAX_DATAGRAM_BYTES)] {
        let error = client(setting).poll_transmit_slice(Time::ZERO, &mut []).unwrap_err();
        assert_eq!(error.needed, needed);
    }
}

#[test]
fn the_types_that_maps_and_props_hold_can_be_named() {
    let map = Map::builtin("arena").unwrap();
    let _: &[MapEntity] = map.entities();
    let _: Trace = map.trace_ray(Vec3::Z, Vec3::NEG_Z);
    let _ = PropValue::VectorXY(Vec2::ZERO);
}
