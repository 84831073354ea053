//! A demo file, played to its end as `listdemo` does.
#![no_main]

use headwater_client::Playback;
use headwater_fuzz::recording::record;

headwater_fuzz::target!(run, seeds);

fn run(file: &[u8]) {
    if let Ok(playback) = Playback::new(file) {
        let (listing, _) = playback.list();
        assert!(!listing.contains(|c: char| c.is_control() && c != '\n'), "{listing:?}");
    }
}

fn seeds() -> Vec<Vec<u8>> {
    [8, 30].map(|ticks| record(ticks).demo).into()
}
