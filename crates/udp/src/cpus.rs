//! Lists of CPUs, and pinning threads to them.

use std::str::FromStr;
use std::{fmt, io};

use core_affinity::CoreId;
use rustix::thread::{CpuSet, sched_setaffinity};

/// CPUs in the notation of `taskset`: `0`, `2-5,8`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuList(Vec<usize>);

impl CpuList {
    /// The CPUs that the calling thread may run on.
    pub fn allowed() -> io::Result<Self> {
        let cores = core_affinity::get_core_ids().ok_or_else(io::Error::last_os_error)?;
        Ok(Self(cores.into_iter().map(|core| core.id).collect()))
    }

    /// In the order in which they were named.
    pub fn as_slice(&self) -> &[usize] {
        &self.0
    }

    /// The CPU for the `index`th thread, round robin.
    pub fn nth(&self, index: usize) -> usize {
        self.0[index % self.0.len()]
    }

    /// Keeps the calling thread, and those that it starts later, on these CPUs.
    pub fn confine(&self) -> io::Result<()> {
        let mut set = CpuSet::new();
        self.0.iter().for_each(|&cpu| set.set(cpu));
        Ok(sched_setaffinity(None, &set)?)
    }
}

impl FromIterator<usize> for CpuList {
    fn from_iter<I: IntoIterator<Item = usize>>(cpus: I) -> Self {
        Self(cpus.into_iter().collect())
    }
}

impl FromStr for CpuList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| {
            let cpu = text.trim().parse().ok().filter(|&cpu| cpu < CpuSet::MAX_CPU);
            cpu.ok_or_else(|| format!("{text:?} is not a CPU number; write a list such as 2-5,8"))
        };
        let mut cpus = Vec::new();
        for part in text.split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let range = number(first)?..=number(last)?;
            if range.is_empty() {
                return Err(format!("the range {part} runs backwards"));
            }
            for cpu in range {
                if !cpus.contains(&cpu) {
                    cpus.push(cpu);
                }
            }
        }
        Ok(Self(cpus))
    }
}

impl fmt::Display for CpuList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.0.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&runs.collect::<Vec<_>>().join(","))
    }
}

/// Pins the calling thread to one CPU.
pub fn pin(cpu: usize) -> io::Result<()> {
    let pinned = cpu < CpuSet::MAX_CPU && core_affinity::set_for_current(CoreId { id: cpu });
    pinned.then_some(()).ok_or_else(|| io::Error::other(format!("CPU {cpu} is not available")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_read_as_taskset_writes_them() {
        let list: CpuList = "8, 2-5,3".parse().unwrap();
        assert_eq!(list.as_slice(), [8, 2, 3, 4, 5]);
        assert_eq!(list.to_string(), "8,2-5");
        for bad in ["", "1,", "5-2", "a", "-1", "1-2-3", "0-99999999999"] {
            assert!(bad.parse::<CpuList>().is_err(), "{bad:?}");
        }
    }
}
