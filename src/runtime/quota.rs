//! A cgroup's CPU quota, and a budget that keeps the process within it.
//!
//! A group that has used up its quota is stopped until the period ends, ticks and all. Shedding
//! snapshots before that happens keeps the ticks on time.

use std::fs;
use std::path::Path;
use std::time::Duration;

use headwater_protocol::time::Time;

/// The share of the quota that is planned for. Periods and ticks do not line up, and a batch that
/// has begun is finished.
const PLANNED_SHARE: f64 = 0.9;

/// CPU time that may be used in each period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    pub time: Duration,
    pub period: Duration,
}

impl Quota {
    /// The tightest quota on this process's group or on one above it.
    pub fn of_this_process() -> Option<Self> {
        Self::find(&fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
    }

    /// CPUs' worth of time.
    pub fn cpus(&self) -> f64 {
        self.time.div_duration_f64(self.period)
    }

    /// In a container the group's own path may not exist, and then the mount is the group.
    fn find(memberships: &str, mount: &Path) -> Option<Self> {
        let groups = memberships.lines().filter_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let is_v1 = controllers.split(',').any(|controller| controller == "cpu");
            (is_v1 || controllers.is_empty()).then_some((is_v1, Path::new(path.strip_prefix('/')?)))
        });
        let quotas = groups.flat_map(|(is_v1, path)| {
            path.ancestors().filter_map(move |group| match is_v1 {
                true => Self::read_v1(&mount.join("cpu").join(group)),
                false => Self::parse(&fs::read_to_string(mount.join(group).join("cpu.max")).ok()?),
            })
        });
        quotas.min_by(|a, b| a.cpus().total_cmp(&b.cpus()))
    }

    fn read_v1(group: &Path) -> Option<Self> {
        let read = |file| fs::read_to_string(group.join(file)).ok();
        Self::parse(&format!("{} {}", read("cpu.cfs_quota_us")?, read("cpu.cfs_period_us")?))
    }

    /// Two numbers of microseconds. No quota is `max` or −1.
    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split_whitespace().map(|it| it.parse().ok().filter(|&us| us > 0));
        let mut next = || numbers.next()?.map(Duration::from_micros);
        Some(Self { time: next()?, period: next()? })
    }
}

/// The CPU time that the process has earned under its quota and not yet used.
#[derive(Debug, Default)]
pub struct CpuBudget {
    /// The time, and the CPU time that the process had used by then.
    last_reading: Option<(Time, Duration)>,
    balance_seconds: f64,
}

impl CpuBudget {
    /// What the whole process may still spend in this tick, having `used` so much since it began.
    pub fn available(
        &mut self,
        quota: Quota,
        tick_interval: Duration,
        (now, used): (Time, Duration),
    ) -> Duration {
        let (then, used_then) =
            self.last_reading.replace((now, used)).unwrap_or((Time::ZERO, used));
        let (rate, whole) = (quota.cpus() * PLANNED_SHARE, quota.time.as_secs_f64());
        let earned = rate * (now - then).as_secs_f64();
        let balance = self.balance_seconds + earned - used.saturating_sub(used_then).as_secs_f64();
        // The kernel lets nothing be saved for a later period, and forgets a debt after one.
        let most = (rate * tick_interval.as_secs_f64()).max(whole * (1.0 - PLANNED_SHARE));
        self.balance_seconds = balance.clamp(-whole, most);
        Duration::from_secs_f64(self.balance_seconds.max(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn find(memberships: &str, files: &[(&str, &str)]) -> Option<(u128, u128)> {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = mount.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        Quota::find(memberships, mount.path())
            .map(|it| (it.time.as_millis(), it.period.as_millis()))
    }

    #[test]
    fn the_tightest_quota_up_the_tree_counts_in_either_version() {
        let v2 = [
            ("pod/game/cpu.max", "max 100000\n"),
            ("pod/cpu.max", "50000 100000\n"),
            ("cpu.max", "20000 10000\n"),
        ];
        assert_eq!(find("0::/pod/game\n", &v2), Some((50, 100)));
        assert_eq!(find("0::/pod/game\n", &v2[..1]), None);

        let v1 = |us| [("cpu/cpu.cfs_quota_us", us), ("cpu/cpu.cfs_period_us", "100000\n")];
        let in_docker = "3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n0::/\n";
        assert_eq!(find(in_docker, &v1("20000\n")), Some((20, 100)));
        assert_eq!(find(in_docker, &v1("-1\n")), None);
    }

    #[test]
    fn a_shard_that_spends_all_it_may_stays_within_every_period_and_wastes_little() {
        let (quota, interval) = (Quota { time: 20 * MS, period: 100 * MS }, 15 * MS);
        let (mut budget, mut used, mut by_period) = (CpuBudget::default(), Duration::ZERO, [0; 30]);
        for tick in 1..200 {
            let (now, before) = (Time::ZERO + tick * interval, used);
            used += MS;
            used += budget.available(quota, interval, (now, used));
            by_period[tick as usize * 15 / 100] += (used - before).as_micros();
        }
        assert!(by_period[1..].iter().all(|us| (16_000..=20_000).contains(us)), "{by_period:?}");
    }
}
