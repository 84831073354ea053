//! How many threads a server runs, and on which CPUs.

use std::fmt;

use headwater_udp::cpus::CpuList;

use super::error::Error;
use crate::console::launch::MAX_THREADS;

/// What a shard serves with room to spare. More shards than the slots can fill only add waiting.
const PLAYERS_PER_SHARD: usize = 1024;
/// Receiving is about an eighth of the work.
const SHARDS_PER_REACTOR: usize = 8;
/// From this many CPUs on, reactors get CPUs of their own.
const CPUS_TO_SPARE: usize = 4;

/// What this process is given to run on.
pub struct Machine {
    pub allowed: CpuList,
    /// CPUs' worth of time: fewer than `allowed` under a cgroup's quota.
    pub quota: usize,
    /// The hardware threads of each core that has several.
    pub cores: Vec<CpuList>,
}

impl Machine {
    pub fn inspect() -> Result<Self, Error> {
        let allowed = CpuList::allowed().map_err(Error::system("list this process's CPUs"))?;
        let quota =
            std::thread::available_parallelism().map_or(allowed.as_slice().len(), usize::from);
        let siblings = |cpu: &usize| {
            let file = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
            std::fs::read_to_string(file).ok()?.parse().ok()
        };
        let mut cores: Vec<CpuList> = allowed.as_slice().iter().filter_map(siblings).collect();
        cores.retain(|core| core.as_slice().len() > 1);
        cores.dedup();
        Ok(Self { allowed, quota, cores })
    }

    /// `list` with one hardware thread of every core first, then a second, and so on. Threads that
    /// share a core each run at little more than half its speed.
    fn whole_cores_first(&self, list: CpuList) -> CpuList {
        let earlier_siblings = |place: usize| {
            let core =
                self.cores.iter().find(|core| core.as_slice().contains(&list.as_slice()[place]));
            core.map_or(0, |core| {
                list.as_slice()[..place].iter().filter(|cpu| core.as_slice().contains(cpu)).count()
            })
        };
        let mut places: Vec<_> = (0..list.as_slice().len()).collect();
        places.sort_by_cached_key(|&place| earlier_siblings(place));
        places.into_iter().map(|place| list.nth(place)).collect()
    }

    /// The CPUs to pin to, given the value of `-cpus`.
    fn choose(&self, asked: Option<&str>) -> Result<Option<CpuList>, Error> {
        let Some(text) = asked else {
            // Under a quota the CPUs are shared, and every neighbour would pick the same ones.
            return Ok((self.quota >= self.allowed.as_slice().len()).then(|| self.allowed.clone()));
        };
        if text.eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        let list: CpuList = text.parse().map_err(|why| Error::bad_option("cpus", text, why))?;
        match list.as_slice().iter().find(|cpu| !self.allowed.as_slice().contains(cpu)) {
            None => Ok(Some(list)),
            Some(cpu) => {
                let ours = &self.allowed;
                let cure =
                    format!("this process may not use CPU {cpu}. Choose from {ours}, or none");
                Err(Error::bad_option("cpus", text, cure))
            }
        }
    }
}

/// How many threads of each kind a server runs, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadLayout {
    pub reactors: usize,
    pub shards: usize,
    /// `None` leaves placement to the kernel.
    pub cpus: Option<CpuList>,
}

impl ThreadLayout {
    /// Settles whatever `-reactors`, `-shards` and `-cpus` leave open.
    pub fn plan(
        machine: &Machine,
        reactors: Option<usize>,
        shards: Option<usize>,
        cpus: Option<&str>,
        max_players: usize,
    ) -> Result<Self, Error> {
        for (option, count) in [("reactors", reactors), ("shards", shards)] {
            if let Some(count) = count.filter(|count| !(1..=MAX_THREADS).contains(count)) {
                return Err(Error::bad_option(option, count, format!("give 1 to {MAX_THREADS}")));
            }
        }
        let cpus = machine.choose(cpus)?.map(|list| machine.whole_cores_first(list));
        let available = cpus.as_ref().map_or(machine.quota, |cpus| cpus.as_slice().len());
        let reserved = match available {
            ..CPUS_TO_SPARE => 0,
            _ => reactors.unwrap_or(available.div_ceil(SHARDS_PER_REACTOR + 1)),
        };
        let useful = max_players.div_ceil(PLAYERS_PER_SHARD);
        let shards = shards.unwrap_or(available.saturating_sub(reserved).min(useful).max(1));
        let reactors = reactors.unwrap_or(shards.div_ceil(SHARDS_PER_REACTOR));
        Ok(Self { reactors, shards, cpus })
    }

    /// Keeps the calling thread, and those that it starts later, on the server's CPUs.
    pub fn confine(&self) -> Result<(), Error> {
        self.cpus.as_ref().map_or(Ok(()), CpuList::confine).map_err(Error::system("pin a thread"))
    }

    /// Whether every CPU, and so each reactor's, has a shard on it.
    pub fn reactors_share_with_shards(&self) -> bool {
        self.cpus.as_ref().is_some_and(|cpus| cpus.as_slice().len() <= self.shards)
    }

    pub fn shard_cpu(&self, shard: usize) -> Option<usize> {
        self.cpus.as_ref().map(|cpus| cpus.nth(shard))
    }

    pub fn reactor_cpu(&self, reactor: usize) -> Option<usize> {
        self.shard_cpu(self.shards + reactor)
    }
}

impl fmt::Display for ThreadLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |noun: &str, count: usize, cpu: fn(&Self, usize) -> Option<usize>| {
            let plural = |count| if count == 1 { "" } else { "s" };
            let mut cpus: Vec<_> = (0..count).filter_map(|index| cpu(self, index)).collect();
            cpus.sort_unstable();
            cpus.dedup();
            let place = match cpus.len() {
                0 => "unpinned".to_owned(),
                len => format!("on CPU{} {}", plural(len), CpuList::from_iter(cpus)),
            };
            format!("{count} {noun}{} {place}", plural(count))
        };
        let reactors = describe("reactor", self.reactors, Self::reactor_cpu);
        write!(f, "{reactors}, {}", describe("shard", self.shards, Self::shard_cpu))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(allowed: &str, quota: usize, cpus: Option<&str>, max_players: usize) -> String {
        let machine = Machine { allowed: allowed.parse().unwrap(), quota, cores: Vec::new() };
        ThreadLayout::plan(&machine, None, None, cpus, max_players)
            .map_or_else(|error| error.to_string(), |layout| layout.to_string())
    }

    #[test]
    fn the_default_layout_follows_cpus_and_slots() {
        assert_eq!(plan("3", 1, None, 4096), "1 reactor on CPU 3, 1 shard on CPU 3");
        assert_eq!(plan("0-1", 2, None, 4096), "1 reactor on CPU 0, 2 shards on CPUs 0-1");
        assert_eq!(plan("0-3", 4, None, 4096), "1 reactor on CPU 3, 3 shards on CPUs 0-2");
        assert_eq!(plan("0-15", 16, None, 24), "1 reactor on CPU 1, 1 shard on CPU 0");
        assert_eq!(
            plan("0-15", 16, None, 65_535),
            "2 reactors on CPUs 14-15, 14 shards on CPUs 0-13"
        );
    }

    #[test]
    fn threads_share_a_core_only_when_every_core_has_one() {
        let plan = |cores: [&str; 4], cpus, max_players| {
            let cores = cores.map(|core| core.parse().unwrap()).into();
            let machine = Machine { allowed: "0-7".parse().unwrap(), quota: 8, cores };
            ThreadLayout::plan(&machine, None, None, cpus, max_players).unwrap().to_string()
        };
        let (side_by_side, apart) = (["0-1\n", "2-3", "4-5", "6-7"], ["0,4", "1,5", "2,6", "3,7"]);
        assert_eq!(plan(side_by_side, None, 3000), "1 reactor on CPU 6, 3 shards on CPUs 0,2,4");
        assert_eq!(plan(side_by_side, None, 4096), "1 reactor on CPU 1, 4 shards on CPUs 0,2,4,6");
        assert_eq!(
            plan(side_by_side, Some("1-5"), 2000),
            "1 reactor on CPU 4, 2 shards on CPUs 1-2"
        );
        assert_eq!(plan(apart, None, 3000), "1 reactor on CPU 3, 3 shards on CPUs 0-2");
    }

    #[test]
    fn a_quota_on_shared_cpus_means_no_pinning() {
        assert_eq!(plan("0-63", 2, None, 4096), "1 reactor unpinned, 2 shards unpinned");
        assert_eq!(plan("0-63", 2, Some("7"), 4096), "1 reactor on CPU 7, 1 shard on CPU 7");
    }

    #[test]
    fn a_foreign_cpu_is_refused_with_the_ones_to_choose_from() {
        assert!(plan("0-3", 4, Some("2,9"), 4096).contains("CPU 9. Choose from 0-3"));
    }
}
