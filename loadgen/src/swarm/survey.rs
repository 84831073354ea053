//! Where the bots really are.
//!
//! Each bot is told its own true position, so the generator knows the whole world. About every
//! 50 ms of server time is a *survey*, in which every bot notes where it is.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use glam::Vec3;

const SURVEY_INTERVAL: Duration = Duration::from_millis(50);
/// Surveys kept. A check looks back by two, and a bot that missed one is placed by the one before.
const SURVEYS: usize = 8;

/// The server's ticks, grouped into surveys.
#[derive(Clone, Copy)]
pub struct SurveySchedule {
    pub tick: Duration,
    ticks_per_survey: u32,
}

impl SurveySchedule {
    pub fn new(tick: Duration) -> Self {
        Self { tick, ticks_per_survey: SURVEY_INTERVAL.div_duration_f64(tick).ceil() as u32 }
    }

    #[inline]
    pub fn survey(&self, tick: u32) -> u32 {
        tick / self.ticks_per_survey
    }

    /// The first tick of the survey that began `span` or a little more before that of `tick`.
    pub fn start_before(&self, tick: u32, span: Duration) -> u32 {
        let back = span.div_duration_f64(self.tick * self.ticks_per_survey).ceil() as u32;
        self.survey(tick).saturating_sub(back) * self.ticks_per_survey
    }
}

/// Where all bots were in the last few surveys. Workers share it.
pub struct Positions {
    /// By bot: x, y and z in half units and the tick, 16 bits each. Zero is nobody.
    rows: [Box<[AtomicU64]>; SURVEYS],
    /// By bot: its user id, above the tick since which it has been in the game.
    identities: Box<[AtomicU64]>,
}

impl Positions {
    pub fn new(bots: usize) -> Self {
        let row = || (0..bots).map(|_| AtomicU64::new(0)).collect();
        Self { rows: std::array::from_fn(|_| row()), identities: row() }
    }

    fn row(&self, survey: u32) -> &[AtomicU64] {
        &self.rows[survey as usize % SURVEYS]
    }

    #[inline]
    pub fn note(&self, survey: u32, bot: usize, tick: u32, origin: Vec3) {
        let [x, y, z] = origin.to_array().map(|axis| u64::from((axis * 2.0) as i16 as u16));
        self.row(survey)[bot].store(x | y << 16 | z << 32 | u64::from(tick) << 48, Relaxed);
    }

    pub fn introduce(&self, bot: usize, user_id: u32, tick: u32) {
        self.identities[bot].store(u64::from(user_id) << 32 | u64::from(tick), Relaxed);
    }

    /// The user id and the tick with which a bot was introduced.
    pub fn identity(&self, bot: usize) -> Option<(u32, u32)> {
        let entry = self.identities[bot].load(Relaxed);
        (entry != 0).then_some(((entry >> 32) as u32, entry as u32))
    }

    /// Of all the bots that have been introduced.
    pub fn user_ids(&self) -> impl Iterator<Item = u32> {
        (0..self.identities.len()).filter_map(|bot| Some(self.identity(bot)?.0))
    }

    pub fn forget(&self, bot: usize) {
        self.rows.iter().chain([&self.identities]).for_each(|row| row[bot].store(0, Relaxed));
    }

    /// Each bot that was about at `tick`: its number, its position, and how many ticks off that is.
    pub fn around(
        &self,
        surveys: SurveySchedule,
        tick: u32,
    ) -> impl Iterator<Item = (usize, Vec3, u16)> {
        let read = move |entry: &AtomicU64| {
            let entry = entry.load(Relaxed);
            let ticks_off = ((entry >> 48) as i16).wrapping_sub(tick as i16).unsigned_abs();
            let origin =
                Vec3::from([0, 16, 32].map(|shift| f32::from((entry >> shift) as i16) / 2.0));
            (entry != 0 && u32::from(ticks_off) < 2 * surveys.ticks_per_survey)
                .then_some((origin, ticks_off))
        };
        let survey = surveys.survey(tick);
        let rows = self.row(survey).iter().zip(self.row(survey.wrapping_sub(1)));
        rows.enumerate().filter_map(move |(bot, (present, earlier))| {
            let (origin, ticks_off) = read(present).or_else(|| read(earlier))?;
            Some((bot, origin, ticks_off))
        })
    }
}
