//! The name cache against a plain model: a list of whose each row is, and a client that applies
//! whichever snapshots reach it.

use std::collections::BTreeMap;

use headwater_protocol::wire::bits::{BitReader, BitWriter};
use headwater_protocol::wire::message::ServerMessage;
use headwater_protocol::wire::string_table::{CreateStringTable, StringTable, UserInfo};

use super::names::{Names, ROW_BITS};
use super::tables::USER_INFO_SHAPE;
use crate::world::profile::Profile;
use crate::world::user_info::UserInfoCache;

const ROWS: u8 = 40;

fn empty_table() -> StringTable {
    let rows = (0..255).map(|row| (row.to_string(), [0_u8; 0]));
    let message = CreateStringTable::encode("userinfo", USER_INFO_SHAPE, rows);
    match ServerMessage::read(&mut message.reader()) {
        Ok(Some(ServerMessage::CreateStringTable(it))) => StringTable::create(&it).unwrap(),
        other => panic!("{other:?}"),
    }
}

fn apply(table: &mut StringTable, snapshot: &[u8]) {
    let mut reader = BitReader::new(snapshot);
    while let Some(ServerMessage::UpdateStringTable(it)) = ServerMessage::read(&mut reader).unwrap()
    {
        table.apply(it.body, it.count).unwrap();
    }
}

#[test]
fn a_name_is_never_wrong_and_every_one_arrives_in_the_end() {
    let mut cleared_rows_seen = 0;
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut names, mut cache, mut client) =
            (Names::new(), UserInfoCache::default(), empty_table());
        let mut owners = BTreeMap::<u8, Profile>::new();
        let (loss, delay) = (random.f32() * 0.6, random.u32(1..20));
        let (mut received, mut next_user) = (Vec::new(), 1);
        for tick in 1..700_u32 {
            let is_calm = tick > 400;
            let ack = received.iter().rfind(|&&at| at + delay <= tick);
            if is_calm || random.f32() >= loss {
                names.acknowledge(ack.copied().unwrap_or(0));
            }
            let row = random.u8(..ROWS);
            match (is_calm, random.u8(..8), owners.get_mut(&row)) {
                (false, 0, Some(owner)) => {
                    owner.name = format!("renamed at {tick}");
                    names.outdate(row);
                }
                (false, 1, Some(_)) => {
                    owners.remove(&row);
                    names.vacate(row);
                }
                (false, 2..5, _) => {
                    owners.insert(row, Profile::new("new", next_user, 1, ([0; 4], 0).into()));
                    next_user += 1;
                    names.disown(row);
                }
                _ => {}
            }
            names.start_over();
            for (&row, owner) in &owners {
                cache.enter(row.into(), &owner.clone().into(), tick);
                names.want(row, row.into());
            }

            let mut packet = [0; 8192];
            let mut out = BitWriter::new(&mut packet);
            names.write_clears(tick, &mut out);
            names.write_rows(tick, &cache, out.bit_len() + random.usize(..4 * ROW_BITS), &mut out);
            let len = out.finish().unwrap();
            if !is_calm && random.f32() < loss {
                continue;
            }
            apply(&mut client, &packet[..len]);
            received.push(tick);
            for row in 0..ROWS {
                let shown = UserInfo::from_bytes(&client.entries()[usize::from(row)].data);
                let owner = owners.get(&row);
                cleared_rows_seen += u32::from(shown.is_none() && owner.is_some());
                if let Some(shown) = &shown {
                    assert_eq!(Some(shown.user_id), owner.map(|it| it.user_id.into()), "{seed}");
                }
                if tick == 699 {
                    let name = shown.map(|it| it.name.to_string());
                    assert_eq!(name.as_ref(), owner.map(|it| &it.name), "seed {seed}");
                }
            }
        }
    }
    assert!(cleared_rows_seen > 1000, "names should have trailed their owners");
}
